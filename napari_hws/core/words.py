"""Helpers for the sentences that users read."""


def plural(count: int, noun: str) -> str:
    """A count with its noun, such as "1 object" or "1,200 objects"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
