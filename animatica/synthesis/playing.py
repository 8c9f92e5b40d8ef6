"""One reference played for a while: its route, its tempo, and what is mixed into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..limits import check_size
from ..motion import Clip
from ..motion.arrays import Bools, Floats, dot, length
from ..motion.filters import gaussian_filter
from ..motion.resample import curved_at
from ..progress import Progress
from .cuts import typical_change
from .directions import KeyPose
from .example import Example
from .features import telling_joints
from .feet import Feet
from .guiding import Costs, guided
from .route import Route, plan_route
from .splice import splice

_TEMPO = 0.05  # how much faster or slower than its example a take may drift
_TEMPO_PERIOD = 1.5  # seconds between changes of tempo
_PACE = (0.75, 1.25)  # how far the tempo follows a path's pace
_MIXING = 0.5  # above this variation, the upper body takes a route of its own
# Costs beside those of cuts.
_ASTRAY = {True: 6.0, False: 0.25}  # a second off the wished route: less where a path must be kept
_GAIT = 4.0  # a second at a speed that is off by the reference's own
_LIFTED = 60.0  # a second with a pinned foot in the air
_POSE = 100.0
_STEADY, _SUPPLE = 9, 5  # frames for each that is skipped or repeated: a loop must fit its length


@dataclass(frozen=True)
class Wants:
    """What a part of a take is to come near, in its own frames.

    gait     as `Example.gait`, with NaN where any will do
    stands   (T, L) where a foot is to be planted
    arrival  the example whose first frame follows the part's last
    """

    gait: tuple[Floats, Floats] | None = None
    poses: Sequence[KeyPose] = field(default_factory=tuple)
    stands: Bools | None = None
    arrival: Example | None = None
    loop: bool = False


@dataclass(frozen=True)
class Played:
    """The first `untouched` frames are the reference's own."""

    clip: Clip
    feet: Feet | None
    untouched: int


def play(
    example: Example,
    frames: int,
    fps: float,
    variation: float,
    wants: Wants,
    seed: int,
    progress: Progress,
) -> Played:
    rng, rate = np.random.default_rng(seed % 2**64), example.clip.fps
    check_size(2 * frames * rate / fps, len(example.clip.skeleton))
    times = _tempo(example, frames, fps, variation, wants, rng) * rate / fps
    moments = int(np.ceil(times[-1] - 1e-6)) + 1
    wish = partial(plan_route, example, moments, variation, rng)
    directed = wants.gait or wants.poses or wants.stands is not None or wants.loop
    itself = not variation and not directed
    if directed or (wants.arrival and variation):
        times *= (moments - 1) / max(times[-1], 1e-9)
        route = _guided(example, wish, times, wants, variation, progress)
    else:
        route = wish(0)
    clip, along = _along(example, route, times, fps, len(example) - 1 if itself else 1)
    if variation > _MIXING and (upper := _upper_joints(example)):
        other = _companion(example, route, moments, upper, variation, rng, progress)
        rotations = clip.rotations.copy()
        rotations[:, upper] = _along(example, other, times, fps, 1)[0].rotations[:, upper]
        clip = clip.replace(rotations=rotations)
    clip = example.unlocked(clip)
    feet = example.feet and example.feet[route.frames].at(along)
    return Played(clip, feet, int((times < len(example) - 1).sum()) if itself else 1)


def _along(
    example: Example, route: Route, times: Floats, fps: float, untouched: int
) -> tuple[Clip, Floats]:
    """The motion at these times, and where those are along the route's stretches."""
    joined = splice(
        [(example.clip, *stretch) for stretch in route.stretches],
        example.freedom,
        example.brisk,
        untouched,
    )
    along = (
        times if route.clock is None else np.interp(times, np.arange(len(route.clock)), route.clock)
    )
    return Clip(
        joined.skeleton,
        curved_at(joined.rotations, along),
        curved_at(joined.root_positions, along),
        fps,
    ), along


def _tempo(
    example: Example,
    frames: int,
    fps: float,
    variation: float,
    wants: Wants,
    rng: np.random.Generator,
) -> Floats:
    """How far in each frame is, in frames at an even tempo. Drifting varies even one cycle."""
    beats = np.arange(frames - 1) / fps / _TEMPO_PERIOD
    drifts = rng.uniform(-_TEMPO, _TEMPO, int(frames / fps / _TEMPO_PERIOD) + 2) * min(
        2 * variation, 1.0
    )
    speeds = 1 + np.interp(beats, np.arange(len(drifts)), drifts)
    if wants.gait:
        # People walk faster half by quicker steps and half by longer ones.
        asked, own = length(wants.gait[0][:-1]), np.quantile(length(example.gait[0]), [0.1, 0.9])
        paces = np.clip(np.sqrt(asked / np.maximum(np.clip(asked, *own), 1e-6)), *_PACE)
        speeds = gaussian_filter(np.where(np.isnan(asked), speeds, paces), 0.3 * fps)
    return np.concatenate([[0.0], np.cumsum(speeds)])


def _guided(
    example: Example,
    wish: Callable[[int], Route],
    times: Floats,
    wants: Wants,
    variation: float,
    progress: Progress,
) -> Route:
    """The route that gives what is wanted, and is nearest to the `wish` from its first frame."""
    rate, every = example.clip.fps, np.arange(len(example.clip.skeleton))
    last, gait = round(times[-1]), _gait_costs(example, wants, times)
    poses = {
        round(times[p.frame]): _POSE * example.unlike(p.joints, p.rotations) for p in wants.poses
    }

    if wants.stands is not None and example.feet:
        lifted = ~example.feet.held.any(axis=2) * _LIFTED / rate
        for frame in np.flatnonzero(wants.stands.any(axis=1)):
            moment = round(times[frame])
            poses[moment] = poses.get(moment, 0.0) + lifted @ wants.stands[frame] * times[-1] / len(
                times
            )

    def attempt(start: int | None, following: Example | None) -> tuple[Route, float]:
        wished, marks = wish(start or 0).frames, poses
        if following:
            frames = np.minimum(
                np.array([0, following.tenth]) + (start or 0) * wants.loop, len(following) - 1
            )
            marks = {last: _POSE * example.unlike(every, *following.clip.rotations[frames])} | poses

        def costs(first: int, stop: int) -> Floats:
            astray = np.abs(np.arange(len(example)) - wished[first:stop, None]) > 0.3 * rate
            total = astray * np.float32(_ASTRAY[wants.gait is None] / rate) + gait(first, stop)
            for moment in marks.keys() & range(first, stop):
                total[moment - first] += marks[moment]
            return total

        return guided(example, last + 1, costs, start, progress, _SUPPLE if wants.loop else _STEADY)

    if wants.loop:
        starts = _loop_starts(example, last) if variation else [0]
        return min((attempt(start, example) for start in starts), key=lambda found: found[1])[0]
    free = wants.gait is not None or any(times[pose.frame] < rate for pose in wants.poses)
    return attempt(None if free else 0, wants.arrival)[0]


def _gait_costs(example: Example, wants: Wants, times: Floats) -> Costs:
    if wants.gait is None:
        return lambda first, last: np.zeros((last - first, 1), np.float32)
    scale = max(float(np.quantile(length(example.gait[0]), 0.8)), 1e-6)
    own, asked = (
        np.column_stack([v / scale, turning / 3]).astype(np.float32)
        for v, turning in (example.gait, wants.gait)
    )
    frames = np.minimum(np.searchsorted(times, np.arange(round(times[-1]) + 1)), len(times) - 1)
    asked = (asked / (np.gradient(times) * (len(times) - 1) / max(times[-1], 1e-9))[:, None])[
        frames
    ]
    told = ~np.isnan(asked[:, :1])
    asked = np.clip(np.nan_to_num(asked), own.min(axis=0), own.max(axis=0)).astype(np.float32)

    def costs(first: int, last: int) -> Floats:
        part = asked[first:last]
        squares = dot(part, part)[:, None] + dot(own, own) - 2 * part @ own.T
        return squares * told[first:last] * np.float32(_GAIT / example.clip.fps)

    return costs


def _loop_starts(example: Example, frames: int) -> list[int]:
    """Frames that are easy to come back to: where good cuts lead, and that recur `frames` later."""
    cuts, features = example.cuts, example.features
    back = np.flatnonzero(cuts.targets < cuts.origins)
    starts = [0, *cuts.targets[back[np.argsort(cuts.costs[back])[:1]]].tolist()]
    if 0 < frames < len(example) - 1:
        starts.append(int(length(features[frames:-1] - features[: -frames - 1]).argmin()))
    return list(
        dict.fromkeys(min(start, len(example) - 1 - example.shortest_run) for start in starts)
    )


def _upper_joints(example: Example) -> list[int]:
    """Those that can do their own thing: arms and head, or whatever carries no leg."""
    actor, skeleton = example.actor, example.clip.skeleton
    if actor.person:
        return skeleton.below(actor.person.chest)[1:]
    if actor.legs is None:
        return []
    walking = {
        j for hip in actor.legs.joints[:, 0] for j in (*skeleton.lineage(hip), *skeleton.below(hip))
    }
    return [joint for joint in range(len(skeleton)) if joint not in walking]


def _companion(
    example: Example,
    route: Route,
    moments: int,
    upper: list[int],
    variation: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Route:
    """A route through other moments of the example, at which the rest of the body does the same."""
    rate, frames = example.clip.fps, route.frames
    main = frames if route.clock is None else frames[np.rint(route.clock).astype(int)]
    lower = ~np.isin(telling_joints(example.clip.skeleton), upper)
    features = example.features.reshape(len(example), len(lower), -1)[:, lower].reshape(
        len(example), -1
    )
    features = features / typical_change(features, rate)
    sizes = dot(features, features)
    whims = rng.uniform(0, 1, int(len(example) / rate) + 1)[
        (np.arange(len(example)) / rate).astype(int)
    ]

    def costs(first: int, last: int) -> Floats:
        own = main[first:last]
        same = np.abs(np.arange(len(example)) - own[:, None]) < 0.4 * rate
        unlike = sizes[own, None] + sizes - 2 * features[own] @ features.T
        return (2 * unlike + 6 * (variation - _MIXING) * (same + 0.3 * whims)) / rate

    return guided(example, moments, costs, int(main[0]), progress, _STEADY)[0]
