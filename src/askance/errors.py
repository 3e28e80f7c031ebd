"""Failures that are reported to the user as a message, not a traceback."""


class InputError(ValueError):
    """A file or array cannot be used; the message names the cause."""


class EndedEarly(InputError):
    """A recording was cut off or damaged; the frames that could be read were given first."""

    def __init__(self, message: str, n_frames: int) -> None:
        super().__init__(message)
        self.n_frames = n_frames

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        return EndedEarly, (str(self), self.n_frames)


class UsageError(ValueError):
    """An option or setting is wrong; the message says what is allowed and what arrived."""


class NoFace(Exception):
    """The input was read but holds no face; the message may name a likely cause."""
