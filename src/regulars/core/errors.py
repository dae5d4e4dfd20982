"""The two ways in which work stops without a bug being at fault."""


class InputError(ValueError):
    """A mistake in input or usage. The message gives what was seen, where, and the remedy."""


class UnsupportedError(InputError):
    """The data is sound but cannot answer this question. A build skips the part and shows the message."""
