"""The errors that callers are meant to catch. Each message is one line: cause, then cure."""

OUT_OF_MEMORY = "out of memory; use fewer frames or --jobs, or close other programs"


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
    """A rig was found, but it has no animation."""


class Cancelled(AnimaticaError):
    """The user stopped the job."""

    def __init__(self, message: str = "Cancelled") -> None:
        super().__init__(message)


def one_line(error: Exception) -> str:
    """The cause of any error, as a line to show the user."""
    if isinstance(error, AnimaticaError):
        return str(error)
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"unexpected {type(error).__name__}: {error}"
