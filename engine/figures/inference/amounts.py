"""Times, sizes and ratios, in no more digits than they deserve."""


def _brief(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{_brief(1000 * seconds)} ms"
    return f"{_brief(seconds)} s" if seconds < 120 else f"{_brief(seconds / 60)} minutes"


def in_bytes(size: float) -> str:
    for unit, name in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{_brief(size / unit)} {name}"
    return f"{size:.0f} bytes"


def times(ratio: float) -> str:
    return f"{_brief(float(f'{ratio:.3g}'))} times"


def speed(before: float, after: float) -> str:
    """From two measured times, whose last tenth is luck."""
    if before > 1.1 * after:
        return f"{times(before / after)} as fast"
    return f"{times(after / before)} as slow" if after > 1.1 * before else "about as fast"
