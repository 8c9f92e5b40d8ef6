"""The built-in engine: its takes against their references, how it meets constraints, its speed."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip
from animatica.body.humanoid import Humanoid
from animatica.motion import quat, rigid
from animatica.motion.resample import resample
from animatica.synthesis import example_walk
from animatica.synthesis.engine import synthesize
from animatica.synthesis.options import SynthesisOptions, SynthesisSegment
from tests.support import engine_requests, takes

from .measure import ms, side_by_side, table

_SEEDS = 8
_REFERENCES = {  # by name: the file, and the action in it
    "CMU walk": ("bvh/cmu_12_01_walk.bvh", None),
    "Walk in a circle": ("bvh/mixamo_walk_in_circle.bvh", None),
    "Bandai walk": ("bvh/bandai_walk.bvh", None),
    "Angry run": ("bvh/xia_run_angry.bvh", None),
    "Run and leap": ("kimodo/soma30_run_leap.npz", None),
    "Run on the spot": ("characters/mixamo_xbot_3_actions.glb", "Armature|Armature|run_Armature"),
    "CMU dance": ("bvh/cmu_05_03_dance.bvh", None),
    "Dab dance": ("bvh/zup_dab.bvh", None),
    "Boxing": ("bvh/boxing_frame_count_mismatch.bvh", None),
    "Fox, walk": ("characters/fox.glb", "Walk"),
    "Fox, run": ("characters/fox.glb", "Run"),
    "Fox, survey": ("characters/fox.glb", "Survey"),
    "Elephant": ("bvh/elephant_quadruped.bvh", None),
}
Row = tuple[object, ...]


def reference(data: Path, name: str) -> Clip:
    """One of the `_REFERENCES`, on bones of fixed length as the protocol carries it."""
    file, action = _REFERENCES[name]
    return rigid.without_translations(animatica.read(data / file, action=action))


def _added_foot_slide(clip: Clip, results: list[Clip], on_the_spot: bool = True) -> str:
    """How much faster the takes' feet slide than the reference's, in cm/s: mean (worst).

    `on_the_spot` says that the takes of a walk on the spot stay there too.
    """
    treadmill = takes.treadmill_velocity(clip)
    reference_slide = takes.foot_slide(clip, treadmill)
    slides = np.array([takes.foot_slide(take, treadmill if on_the_spot else 0) for take in results])
    added = 100 * (slides - reference_slide)
    return f"{added.mean():+.1f} ({added.max():+.1f})"


def _likeness(clip: Clip, results: list[Clip], loop: bool) -> Row:
    """Cells: the takes' foot slide, peak acceleration and mean speed, against the reference's."""
    peak = max(takes.rates(take, 2, loop).max() for take in results) / takes.rates(clip, 2).max()
    speeds = np.array([takes.rates(take, 1).mean() for take in results])
    changes = speeds / takes.rates(clip, 1).mean() - 1
    speed = f"{changes.mean():+.0%} ({max(changes, key=abs):+.0%})"
    return _added_foot_slide(clip, results), f"{peak:.2f}", speed


def _take_rows(data: Path, loop: bool) -> Iterator[Row]:
    """For each reference: how new its takes are, unless they `loop`, and how like it they move."""
    for name in _REFERENCES:
        clip = reference(data, name)
        results = animatica.generate(
            clip, duration_frames=2 * len(clip), seed=1, samples=_SEEDS, loop=loop
        )
        novelty: Row = ()
        if not loop:
            copied = np.mean([takes.longest_copy(clip, take) for take in results])
            novelty = (
                f"{np.mean([takes.coverage(clip, take) for take in results]):.1%}",
                f"{takes.spread(clip, results):.2f}",
                f"{copied:.1f} of {len(clip) / clip.fps:.1f} s",
            )
        yield name, *novelty, *_likeness(clip, results, loop)


def _constraint_rows(data: Path) -> Iterator[Row]:
    """For each reference: the takes' worst errors on a curved path, a key pose and a hand pin."""
    for name in ("CMU walk", "Walk in a circle", "Bandai walk", "Angry run", "Run on the spot"):
        clip = resample(reference(data, name), 30)
        generate = partial(engine_requests.takes, clip, 240, num_samples=_SEEDS)
        velocities = np.diff(clip.root_positions[::5, ::2], axis=0) * 6
        speed = np.linalg.norm(velocities - takes.treadmill_velocity(clip), axis=1).mean()
        path = engine_requests.arc(240, 30, 1.1 * speed, 4 * speed)
        on_path = generate(path)
        path_error = max(engine_requests.path_error(take, path) for take in on_path)

        # The pin and the key pose are where the first of those takes is half way through.
        start = engine_requests.path([0], [path["positions_xz"][0]])
        root = on_path[0].root_positions[120]
        hand, target = Humanoid.of(clip).role_names["leftHand"], root + 0.3
        pinned = generate(start, engine_requests.pin(hand, [120], target))
        hands = np.array([take.positions(take.skeleton.index(hand))[120] for take in pinned])
        posed = generate(start, engine_requests.key_pose(on_path[0], 125, 120, root))
        poses = np.array([take.rotations[120] for take in posed])
        pose_error = quat.angle(quat.mul(poses, quat.inv(on_path[0].rotations[125]))).max()
        yield (
            name,
            f"{100 * path_error:.1f} cm",
            f"{np.degrees(pose_error):.2f}°",
            f"{100 * np.linalg.norm(hands - target, axis=1).max():.2f} cm",
            _added_foot_slide(clip, on_path + pinned + posed, on_the_spot=False),
        )


def _time_rows(data: Path) -> Iterator[Row]:
    """The time of the engine and of `generate`, also per frame over GenMM's bare matching steps."""
    clip = resample(reference(data, "Walk in a circle"), 30)[:370]
    lengths = (740, 2960, 11840)
    segments = [SynthesisSegment(clip, 740, [1])]
    works = [
        partial(takes.bare_matching, clip, 740, 1),
        partial(synthesize, segments, SynthesisOptions(30), animatica.Progress()),
        *(partial(animatica.generate, clip, duration_frames=n, seed=1) for n in lengths),
    ]
    matching_time, engine_time, *generate_times = side_by_side(works, rounds=9)
    yield "Bare matching steps", 740, ms(matching_time), "1.0"
    yield "A finished take", 740, ms(engine_time), f"{engine_time / matching_time:.1f}"
    for frames, duration in zip(lengths, generate_times, strict=True):
        per_frame = duration / matching_time * 740 / frames
        yield "The same from `generate`", f"{frames:,}", ms(duration), f"{per_frame:.1f}"


def _long_reference_rows() -> Iterator[Row]:
    """The processor time of a 10-second take, by the length of its reference."""
    cycle = animatica.generate(example_walk(), duration_frames=900, seed=1, loop=True)[0]
    costs = {}
    for minutes in (10, 60):
        clip, start = takes.long_reference(cycle, minutes), time.process_time()
        animatica.generate(clip, duration_frames=300, seed=1)
        costs[minutes] = time.process_time() - start
        yield f"{minutes} minutes", ms(costs[minutes]), f"{costs[minutes] / costs[10]:.1f}"


def run(data: Path, _folder: Path) -> None:
    likeness = ["Planted feet, cm/s", "Peak acceleration", "Mean speed"]
    table("The engine's time, 65 joints", ["", "Frames", "Time", "Per frame"], _time_rows(data))
    table("Long references, 21 joints", ["Reference", "Time", "Ratio"], _long_reference_rows())
    table(
        "Takes of twice the length",
        ["Reference", "Coverage", "Spread", "Longest copy", *likeness],
        _take_rows(data, loop=False),
    )
    table("The same as loops", ["Reference", *likeness], _take_rows(data, loop=True))
    table(
        "Directed takes",
        ["Reference", "Path", "Key pose", "Pin", likeness[0]],
        _constraint_rows(data),
    )
