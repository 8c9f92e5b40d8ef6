"""Makes a reference fit a limit, giving up what matters least first."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from ..body.details import detail_joints
from ..errors import AnimaticaError
from ..files import size_text
from ..formats import reference
from ..motion import Clip, rigid
from ..words import count

_CHOPPY = 10.0  # fps


@dataclass(frozen=True)
class Fitted:
    """The bytes to send, and the clip as they hold it, with notes on what was given up."""

    body: bytes
    clip: Clip


def fit(
    clip: Clip,
    encode: Callable[[Clip, int], bytes],
    max_frames: int | None = None,
    max_bytes: int | None = None,
    taken: int = 0,
) -> Fitted:
    """Leave out fingers and face, then a decimal, then frames, until `encode`'s bytes fit.

    Of `max_bytes`, so many are `taken` by something else.
    """
    if max_frames is not None and max_frames < 2:
        raise AnimaticaError(f"a reference needs at least 2 frames, but the limit is {max_frames}")
    clip = rigid.without_translations(clip)
    decimals = reference.decimals_for(clip.skeleton)
    step = ceil(len(clip) / max_frames) if max_frames else 1
    limit = f"{max_frames} frames"
    notes = []

    def attempt() -> bytes:
        return encode(clip[::step] if step > 1 else clip, decimals)

    body = attempt()
    if max_bytes is not None and len(body) > (room := max_bytes - taken):
        size = size_text(max_bytes)
        if details := detail_joints(clip.skeleton) - clip.resting:
            clip = clip.replace(resting=clip.resting | details)
            notes.append(f"Left out {count(len(details), 'finger and face joint')} to fit {size}")
            body = attempt()
        if len(body) > room:
            decimals -= 1
            notes.append(f"Rounded to {decimals} decimals to fit {size}")
            body = attempt()
        while len(body) > room:
            if step >= len(clip) - 1:
                raise AnimaticaError(
                    f"even 2 frames of this rig take {len(body) + taken:,} bytes, over the limit "
                    f"of {max_bytes:,}; choose fewer bones"
                )
            step = min(max(step + 1, step * len(body) // max(room, 1)), len(clip) - 1)
            limit, body = size, attempt()
    elif decimals > reference.DECIMALS:
        notes.append(f"Kept {decimals} decimals: on so large a rig, 4 could miss by 1 mm or 0.1°")
    return Fitted(body, _every(clip.noting(*notes), step, limit))


def thinned(clip: Clip, max_frames: int | None) -> Clip:
    return _every(clip, ceil(len(clip) / (max_frames or len(clip))), f"{max_frames} frames")


def _every(clip: Clip, step: int, limit: str) -> Clip:
    if step == 1:
        return clip
    clip = clip[::step]
    advice = "; that is choppy, so choose a shorter range" if clip.fps < _CHOPPY else ""
    return clip.noting(
        f"Thinned to 1 frame in {step} ({len(clip)} frames at {clip.fps:.4g} fps) "
        f"to fit {limit}{advice}"
    )
