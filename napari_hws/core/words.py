"""Helpers for the sentences that users read."""


def plural(count: int, noun: str, irregular: str = "") -> str:
    """A count with its noun, such as "1 object" or "1,200 objects"."""
    return f"{count:,} {noun if count == 1 else irregular or noun + 's'}"


def short_number(value: float) -> str:
    """A number in about five characters."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:.3g}{suffix}"
    if abs(value) >= 1000:
        return f"{value:.0f}"
    return (
        f"{value:.3g}" if abs(value) >= 0.01 or not value else f"{value:.1e}".replace("e-0", "e-")
    )
