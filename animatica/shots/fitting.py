"""Reduces references to a limit on frames or bytes, giving up first what matters least."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from ..body.hierarchy import detail_joints
from ..errors import AnimaticaError
from ..files import size_text
from ..formats import reference
from ..motion import Clip, rigid
from ..notes import info, warning
from ..words import count
from .capabilities import Model
from .shot import ShotSpec

_CHOPPY_FPS = 10.0  # below this rate, the note on thinning advises a shorter range


@dataclass(frozen=True)
class Fitted:
    """A reduced clip with notes on what was given up, and its encoding to so many decimals."""

    body: bytes
    clip: Clip
    decimals: int


def fit_references(
    shot: ShotSpec, model: Model, used_bytes: int, encode: Callable[[int, Clip, int], bytes]
) -> tuple[ShotSpec, dict[int, Fitted]]:
    """The shot with its references reduced to the model's limits, and each by its segment's number.

    The rest of the request takes `used_bytes`. `encode(frames, clip, decimals)` encodes a segment.
    """
    segments, fitted, limit = list(shot.segments), {}, model.max_request_bytes
    clips = {number: each.reference for number, each in enumerate(segments) if each.reference}
    # The shortest go first, and leave what they do not need of their share to the longer.
    for done, number in enumerate(sorted(clips, key=lambda number: len(clips[number]))):
        share = (limit - used_bytes) // (len(clips) - done)
        encode_segment = partial(encode, segments[number].frames)
        fitted[number] = fit = fit_reference(
            clips[number], encode_segment, model.max_reference_frames, limit, limit - share
        )
        used_bytes += len(fit.body)
        segments[number] = replace(segments[number], reference=fit.clip)
        shot = shot.noting(*fit.clip.notes)
    if used_bytes > limit:
        raise AnimaticaError(
            f"the request is {size_text(used_bytes)}, and {model.id!r} takes "
            f"{size_text(limit)}; use fewer constraints or bones"
        )
    return replace(shot, segments=tuple(segments)), fitted


def encode_reference(frames: int, clip: Clip, decimals: int) -> bytes:
    """The JSON of a reference segment that asks for `frames`, within a request."""
    return reference.encode(clip, frames, decimals, with_skeleton=False)


def fit_reference(
    clip: Clip,
    encode: Callable[[Clip, int], bytes],
    max_frames: int | None = None,
    max_bytes: int | None = None,
    used_bytes: int = 0,
) -> Fitted:
    """Leave out fingers and face, then a decimal, then frames, until the clip's encoding fits.

    `encode(clip, decimals)` gives the encoding, which has `max_bytes` less `used_bytes` of room.
    """
    if max_frames is not None and max_frames < 2:
        raise AnimaticaError(f"a reference needs at least 2 frames, but the limit is {max_frames}")
    clip = rigid.without_translations(clip)
    decimals = reference.decimals_for(clip.skeleton)
    step = ceil(len(clip) / max_frames) if max_frames else 1
    limit_text = f"{max_frames} frames"

    def encoded() -> bytes:
        return encode(clip[::step] if step > 1 else clip, decimals)

    body = encoded()
    if max_bytes is not None and len(body) > (room := max_bytes - used_bytes):
        size = size_text(max_bytes)
        if details := detail_joints(clip.skeleton) - clip.resting:
            text = f"Left out {count(len(details), 'finger and face joint')} to fit {size}"
            note = warning("details_left_out", text, joints=sorted(details))
            clip = clip.replace(resting=clip.resting | details).noting(note)
            body = encoded()
        if len(body) > room:
            decimals -= 1
            text = f"Rounded to {decimals} decimals to fit {size}"
            clip = clip.noting(warning("decimals_dropped", text, figures={"decimals": decimals}))
            body = encoded()
        while len(body) > room:
            if step >= len(clip) - 1:
                raise AnimaticaError(
                    f"even 2 frames of this rig take {len(body) + used_bytes:,} bytes, over the "
                    f"limit of {max_bytes:,}; choose fewer bones"
                )
            step = min(max(step + 1, step * len(body) // max(room, 1)), len(clip) - 1)
            limit_text, body = size, encoded()
    elif decimals > reference.DECIMALS:
        text = f"Kept {decimals} decimals: on so large a rig, 4 could miss by 1 mm or 0.1°"
        clip = clip.noting(info("decimals_added", text, figures={"decimals": decimals}))
    return Fitted(body, _every_nth_frame(clip, step, limit_text), decimals)


def thin_frames(clip: Clip, max_frames: int | None) -> Clip:
    """Every n-th frame of the clip, with the least n that leaves at most `max_frames`."""
    step = ceil(len(clip) / max_frames) if max_frames else 1
    return _every_nth_frame(clip, step, f"{max_frames} frames")


def _every_nth_frame(clip: Clip, step: int, limit_text: str) -> Clip:
    """`clip[::step]`, with a note that names the limit which made it necessary."""
    if step == 1:
        return clip
    clip = clip[::step]
    text = f"Thinned to 1 frame in {step} ({len(clip)} frames at {clip.fps:.4g} fps)"
    text += f" to fit {limit_text}"
    if clip.fps < _CHOPPY_FPS:
        text += "; that is choppy, so choose a shorter range"
    return clip.noting(warning("frames_thinned", text, figures={"rate_fps": clip.fps}))
