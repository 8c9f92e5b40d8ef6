"""The stages of footwork in order, from references and a trajectory to a body that steps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...motion.filters import dilate
from ...progress import Progress
from ...solve.contacts import FootContacts
from ..foot_track import FootTrack
from ..graph.playback import RawTake
from ..options import SynthesisOptions
from ..steering import SteeredTake, meet_position_keys
from ..trajectory import Trajectory
from .body_path import body_path
from .feet import Feet
from .footprints import place_footprints
from .legs import heel_rises, on_feet, weight_shifts
from .playing import play_in_place
from .recorded.layering import with_recorded_footwork
from .sources import SegmentSource
from .swings import Swings

_STEPPING_SWAY = 0.04  # metres that a shift of weight may take the root from a dense path


def can_step(sources: Sequence[SegmentSource], options: SynthesisOptions) -> bool:
    """Whether footwork suits a take that has a path: it is of a person who walks, runs or stands.

    Any other take is steered as it is. That includes a loop, and one that climbs or crawls.
    """
    actor = sources[0].graph.actor
    if not (actor.person and actor.legs) or options.loop:
        return False
    if any(source.travels and not source.is_level_gait for source in sources):
        return False
    return any(source.travels or source.stands for source in sources)


def step_along(
    sources: Sequence[SegmentSource],
    seeds: Sequence[int],
    trajectory: Trajectory,
    options: SynthesisOptions,
    progress: Progress,
) -> tuple[RawTake, SteeredTake]:
    """The sources played along the trajectory, each from its seed, with their feet planted."""
    actor = sources[0].graph.actor
    feet, size = Feet(actor), actor.size
    path = body_path(trajectory, sources)
    motion = play_in_place(sources, seeds, path, options, progress)
    motion, notes = with_recorded_footwork(motion, path, actor, options.library, progress)
    carried = path.carry(motion.clip)
    footprints = place_footprints(motion, path, feet, size)
    swings = Swings(feet.poses(carried), motion, path, footprints, size)

    stepping = swings.planned & motion.standing[:, None]
    shifts = weight_shifts(swings.poses().places, stepping, feet.legs.length, path.fps)
    balanced = carried.replace(root_positions=carried.root_positions + shifts)
    sway = np.where(dilate(stepping.any(axis=1), 0.5 * path.fps), _STEPPING_SWAY, np.nan)
    placed = meet_position_keys(balanced, trajectory, path.lag, size, sway)
    swings.rolls += heel_rises(placed, feet, swings.poses(), swings.down)
    clip = on_feet(placed, feet, swings.poses(), swings.down, swings.rolls, stepping.any(axis=1))

    contacts = FootContacts(clip, feet.legs, sources[0].graph.floor, np.zeros(3))
    track = FootTrack.of(feet.ankles(swings.poses())[0], contacts, np.zeros(3))
    track = replace(track, planted=feet.planted(contacts.rotations, swings.down))
    steered = SteeredTake(clip, np.zeros((len(clip), 2, 3)), has_footprints=True)
    return RawTake(clip, track, notes=notes), steered
