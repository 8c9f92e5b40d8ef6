"""A rough clip made ready by its beats: calmed, grounded, and checked."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.legs import human_legs
from ..cleanup import check, repair
from ..cleanup.defects import at_least
from ..motion import Clip, quat
from ..motion.arrays import unit
from ..motion.denoise import smooth_where_still
from ..motion.filters import fade_weights, gaussian_filter_fitted_ends
from ..solve.contacts import Footing
from ..words import count
from . import detecting, gestures
from .beats import LIMBS, Beats, during
from .grounding import grounded
from .performance import MAIN, Performance

_ROUGH = ("pop", "jitter", "root_jump", "impossible_pose")
_TREMBLE, _SWAY = np.radians(4), 0.015  # of a joint, and in metres of the root


def adopt(clip: Clip, beats: Beats | None) -> Performance:
    """Another estimator's clip, finished as ours are."""
    legs = human_legs(Humanoid.of(clip))
    said = [clip.contacts.get(clip.skeleton.names[j]) for j in (*legs.joints[:, 2], *legs.toes)]
    if any(flags is None for flags in said):
        down = Footing.of(clip, legs).planted.any(axis=2)
    else:
        down = np.reshape(np.array(said), (2, 2, -1)).any(axis=0).T
    down = detecting.without_creep(down, clip.positions(legs.toes), clip.fps)
    beats = beats or detecting.detect(clip, down)
    return Performance(MAIN, finished(clip, beats)[0], beats)


def finished(clip: Clip, beats: Beats, first: int = 0) -> tuple[Clip, float]:
    """Also the height that its floor had. Notes count its frames from `first`."""
    clip, floor = grounded(gestures.at_rest(clip, beats), beats)
    defects = check(clip)
    if rough := [defect for defect in defects if defect.kind in _ROUGH]:
        mended = repair(clip, only=rough)  # the beats have had their say on feet and floor
        clip, defects = mended.clip.replace(notes=clip.notes), mended.after
    if left := [defect for defect in at_least("medium", defects) if defect.kind != "floor_gap"]:
        worst = max(left, key=lambda defect: defect.size).later(first)
        clip = clip.noting(f"The capture has {count(len(left), 'clear defect')}; at worst {worst}")
    return gestures.with_fists(clip, beats), floor


def calmed(clip: Clip, beats: Beats) -> Clip:
    """Smoothed, but for a limb while it strikes."""
    person, shares = Humanoid.of(clip), np.ones(clip.rotations.shape[:2])
    for name, limb in zip(LIMBS, [*person.limbs(ARM), *person.limbs(LEG)], strict=True):
        own = tuple(phase for phase in beats.strikes if phase[2] == name)
        striking = during(own, len(clip), name)
        shares[:, limb] -= fade_weights(striking, 0.15 * clip.fps)[:, None]
    calm = unit(
        smooth_where_still(
            gaussian_filter_fitted_ends(clip.rotations, 0.03 * clip.fps), _TREMBLE / 2, clip.fps
        )
    )
    root = smooth_where_still(clip.root_positions, _SWAY, clip.fps)
    return clip.replace(rotations=quat.slerp(clip.rotations, calm, shares), root_positions=root)
