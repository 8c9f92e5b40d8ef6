"""The largest input we take. Each is far above real use and is checked before memory is spent."""

from .errors import InvalidMotion

MAX_JOINTS = 4096
MAX_FRAMES = 1_000_000
MAX_JOINT_FRAMES = 30_000_000
MAX_FILE_BYTES = 1 << 30
MAX_REPLY_BYTES = 512 << 20
MAX_MAGNITUDE = 1e11  # of a number in a file; a little below what a `Clip` accepts


def check_size(frames: float, joints: int) -> None:
    """Raise `InvalidMotion` if a clip of this size would be over a limit."""
    if joints > MAX_JOINTS:
        raise InvalidMotion(f"{joints:,} joints is over the limit of {MAX_JOINTS:,}")
    max_frames = min(MAX_FRAMES, MAX_JOINT_FRAMES // max(joints, 1))
    if not frames <= max_frames:
        raise InvalidMotion(
            f"{frames:,.0f} frames is over the limit of {max_frames:,} for {joints} joints; "
            "use a shorter range or a lower rate"
        )
