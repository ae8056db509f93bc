"""The exceptions that stand for a user's mistake."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show as it is.

    Examples
    --------
    >>> hws.combine([])
    Traceback (most recent call last):
    napari_hws.core.errors.InputError: There are no hierarchies to combine.
    """


class EmptyPicture(InputError):
    """No pixel is left to work on."""
