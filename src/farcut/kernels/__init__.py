"""The compiled per-pixel primitives. Each is serial, releases the GIL and holds no policy."""
