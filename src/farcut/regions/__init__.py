"""From classes, which need not be connected, to regions, which are."""
