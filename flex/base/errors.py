"""The one error that users see."""


class FlexError(Exception):
    """Says what happened and what was left alone; `hint` says what to do next."""

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(FlexError):
    """The command line itself is wrong: exit 2, not 1."""


class NewerFormatError(FlexError):
    """Stored data has a format version above the last that this flex knows."""

    def __init__(self, what: str, version: int) -> None:
        super().__init__(
            f"{what} was written by a newer flex (format {version}); it was left untouched",
            hint="upgrade flex by running install.sh again",
        )
