"""Writing a take's edited motion into its curves, with as few keys replaced as will do."""

from dataclasses import dataclass

import numpy as np

from ...motion import quat
from ...motion.arrays import Bools, Floats, Ints
from ...motion.resample import values_at
from ..preserving.edits import TakeEdit
from ..preserving.node_motion import NodeEdit
from .matching import ON_A_FRAME, MatchedTake
from .takes import Channel, FbxTake, Keys

_SAME_ROTATION = 1e-5  # radians: a clip that Blender sampled has noise of up to about this
_SAME_VALUE = 1e-7  # relative, or absolute below 1: keys have single precision


@dataclass(frozen=True, eq=False)
class Timing:
    """When an edited take's frames are.

    times     (T,) in ticks
    step      the ticks in a frame
    is_cut    the take is to end with these frames, whatever keys it had beyond them
    is_retimed  the frames are not the original's, so no key can stay
    """

    times: Ints
    step: float
    is_cut: bool
    is_retimed: bool


def key_models(matched: MatchedTake, posed: NodeEdit, edit: TakeEdit, timing: Timing) -> None:
    """Key the armature's models as they are `posed`."""
    for node, transform in enumerate(matched.transforms):
        changed = posed.moved[:, node] | posed.turned[:, node]
        if changed.any() or timing.is_cut or timing.is_retimed:
            old = transform.values(matched.take, matched.times)[edit.nearest_frames]
            new = _channel_values(matched, posed, edit, node, old)
            _key_channels(matched.take, transform.channels, transform.static, new, changed, timing)


def key_other_channels(matched: MatchedTake, edit: TakeEdit, timing: Timing) -> list[Channel]:
    """Give the take's other curves, such as blend shapes, its new timing.

    Returns the channels that moved and are now held, because the take is a new one.
    """
    if not timing.is_cut and not timing.is_retimed:
        return []
    take, held = matched.take, []
    own = {channel for transform in matched.transforms for channel in transform.channels}
    times = np.interp(edit.source_frames, np.arange(len(matched.times)), matched.times)
    for channel, keys in take.keys.items():
        if channel not in own:
            values, changed = keys.at(times)[:, None], np.zeros(len(times), bool)
            _key_channels(take, [channel], keys.values[:1], values, changed, timing)
            if edit.is_new_take and np.ptp(keys.values):
                held.append(channel)
    return held


def _channel_values(
    matched: MatchedTake, posed: NodeEdit, edit: TakeEdit, node: int, old: Floats
) -> Floats:
    """A model's channel values (T, 9) as it is posed. The `old` ones stay wherever they will do."""
    transform, motion = matched.transforms[node], posed.motion
    rotations, scales = motion.rotations[:, node], motion.scales[:, node]
    frames = np.arange(len(matched.times), dtype=float)
    slides = values_at(frames, matched.slides[:, node], edit.source_frames)
    translations = motion.translations[:, node] + slides - transform.pivot_shift(rotations, scales)
    angles = transform.angles(rotations, old[:, 3:6] if edit.keeps_frames else old[0, 3:6])
    change = quat.mul(rotations, quat.inv(transform.rotations(old[:, 3:6])))
    is_same = quat.angle(change) < _SAME_ROTATION
    if edit.keeps_frames or is_same.all():
        angles[is_same] = old[is_same, 3:6]
    new = np.hstack([translations, angles, scales])
    return np.where(_differs(new, old), new, old)


def _differs(a: Floats, b: Floats) -> Bools:
    return np.abs(a - b) > _SAME_VALUE * np.maximum(np.abs(b), 1)


def _key_channels(
    take: FbxTake,
    channels: list[Channel],
    static: Floats,
    values: Floats,
    changed: Bools,
    timing: Timing,
) -> None:
    """Key those of one object's C channels that do not yet give `values` (T, C).

    `static` (C,) are their values without a curve, and `changed` (T,) the frames that were edited.
    """
    key_times = take.key_times(channels)
    kept, keyed = _splice(key_times, changed, timing)
    times, ends = timing.times[keyed], timing.times[[0, -1]]
    # A rewritten channel needs keys beside the new ones and at the take's ends, even where only
    # another channel had them.
    following = np.searchsorted(kept, times)
    is_border = np.isin(np.arange(len(kept)), [following - 1, following]) | np.isin(kept, ends)
    borders = kept[is_border]
    for column, channel in enumerate(channels):
        had = take.keys.get(channel)
        old = had or Keys.linear(ends[:1], static[column : column + 1])
        new = Keys.linear(times, values[keyed, column])
        is_retimed = had is not None and (timing.is_retimed or timing.is_cut)
        if not is_retimed and not _differs(new.values, old.at(times)).any():
            continue
        if not len(kept) and not np.ptp(new.values):
            new = new.only(np.isin(times, ends))
        keys = old.only(np.isin(old.times, kept)).joined(Keys.linear(borders, old.at(borders)))
        take.set_keys(channel, keys.joined(new))


def _splice(key_times: Ints, changed: Bools, timing: Timing) -> tuple[Ints, Bools]:
    """The key times that stay, and the frames (T,) that get keys in place of the others.

    Keys within a frame of a change go. Every frame in the gap that this leaves is keyed, because a
    program's way of blending over a long gap would otherwise change the frames beside the edit.
    """
    times, slack = timing.times, ON_A_FRAME * timing.step
    changed = changed | timing.is_retimed
    if timing.is_retimed:
        key_times = key_times[:0]
    elif timing.is_cut:
        key_times = key_times[(times[0] <= key_times) & (key_times <= times[-1])]
        changed[[0, -1]] |= ~np.isin(times[[0, -1]], key_times)
    kept = key_times[_distances(key_times, times[changed]) > timing.step - slack]
    gaps = np.searchsorted(kept, times)
    return kept, np.isin(gaps, gaps[changed]) & (_distances(times, kept) > slack)


def _distances(times: Ints, others: Ints) -> Floats:
    """How far each time is from the nearest of the rising `others`."""
    padded = np.concatenate([[-np.inf], others, [np.inf]])
    after = np.searchsorted(padded, times)
    return np.minimum(padded[after] - times, times - padded[after - 1])
