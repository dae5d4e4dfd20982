"""The ways in which work stops without a bug being at fault."""


class InputError(ValueError):
    """A mistake in input or usage. The message gives what was seen, where, and the remedy.

    Args:
        setting: The keyword of the one setting that is at fault or would mend it, if there is such a setting.
    """

    def __init__(self, *args: object, setting: str | None = None) -> None:
        super().__init__(*args)
        self.setting = setting


class UnsupportedError(InputError):
    """The data is sound but cannot answer this question. A build skips the part and shows the message."""


class DamagedError(InputError):
    """What a shop saved has changed or gone. Its build can be made again; its `history` needs a backup."""

    def __init__(self, message: str, *, history: bool = False) -> None:
        super().__init__(message)
        self.history = history


class UnfinishedError(InputError):
    """Work done as far as it could be. The message says what is left for the user, and `result` what was done."""

    def __init__(self, message: str, result: object) -> None:
        super().__init__(message)
        self.result = result
