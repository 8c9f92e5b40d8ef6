"""The errors that callers are meant to catch. Each message is one line: cause, then cure."""


class AnimaticaError(Exception):
    """Bad input or a failed job, in words that can be shown to the user as they are."""

    def __init__(self, message: str) -> None:
        # Messages quote servers, files and Blender, any of which may bring line breaks.
        super().__init__(" ".join(part.strip() for part in message.splitlines() if part.strip()))


class UsageError(AnimaticaError):
    """Arguments that do not go together, whatever the files hold."""


class InvalidMotion(AnimaticaError, ValueError):
    """Numbers or names that do not make a skeleton or a clip."""


class NoMotion(AnimaticaError):
    """There is a rig, but nothing animates it."""


class Cancelled(AnimaticaError):
    """The user stopped the job."""

    def __init__(self, message: str = "Cancelled") -> None:
        super().__init__(message)
