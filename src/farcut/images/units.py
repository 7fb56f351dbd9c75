"""Units of length and time, as files and people spell them."""

METRES = {
    **dict.fromkeys(["Å", "\u212b", "angstrom", "Angstrom"], 1e-10),
    **dict.fromkeys(["pm", "picometer"], 1e-12),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-9),
    # The micro sign, and the Greek letter.
    **dict.fromkeys(["µm", "\u03bcm", "um", "micron", "microns", "micrometer", "micrometre"], 1e-6),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1e-3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 1e-2),
    **dict.fromkeys(["m", "meter", "metre"], 1),
    **dict.fromkeys(["km", "kilometer", "kilometre"], 1e3),
}
SECONDS = {
    **dict.fromkeys(["ns", "nanosecond"], 1e-9),
    **dict.fromkeys(["µs", "\u03bcs", "us", "usec", "microsecond"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1),
    **dict.fromkeys(["min", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86_400),
}


def frames_a_second(interval: float, unit: str | None) -> float | None:
    """The rate of frames that lie `interval` apart, or None if that is no span of time."""
    seconds = interval * SECONDS.get(unit or "", 0)
    return 1 / seconds if 1e-9 < seconds < 1e9 else None


def micrometres(size: float, unit: str) -> float:
    return size * METRES[unit] / METRES["µm"]


def calibration(sizes: list[float], unit: str | None) -> tuple[tuple[float, ...], str | None]:
    """Convert sizes to m from m or km, and else to µm. With a unit that is no length, they are only ratios."""
    if unit not in METRES:
        return tuple(sizes), None
    target = "m" if METRES[unit] >= 1 else "µm"
    return tuple(float(f"{size * METRES[unit] / METRES[target]:.12g}") for size in sizes), target
