"""The built-in engine: its takes against their references, directions, and time."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip
from animatica.body.actor import Actor
from animatica.motion import quat, rigid
from animatica.motion.resample import resample
from animatica.synthesis import example_walk
from animatica.synthesis.engine import synthesize
from animatica.synthesis.options import SynthesisOptions, SynthesisSegment
from tests.support import engine_requests, takes

from .measure import ms, side_by_side, table

_SEEDS = 8
_REFERENCES = {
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
    """As the protocol carries it: with no stretch."""
    file, action = _REFERENCES[name]
    return rigid.without_translations(animatica.read(data / file, action=action))


def _slip(clip: Clip, made: list[Clip], on_the_spot: bool = True) -> str:
    """How much faster the takes' feet slide than the reference's, in cm/s: mean (worst)."""
    treadmill = takes.treadmill_velocity(clip)
    own = takes.foot_slide(clip, treadmill)
    more = [100 * (takes.foot_slide(t, treadmill if on_the_spot else 0) - own) for t in made]
    return f"{np.mean(more):+.1f} ({max(more):+.1f})"


def _likeness(clip: Clip, made: list[Clip], loop: bool) -> Row:
    peak = max(takes.rates(take, 2, loop).max() for take in made) / takes.rates(clip, 2).max()
    speeds = (
        np.array([takes.rates(take, 1).mean() for take in made]) / takes.rates(clip, 1).mean() - 1
    )
    return _slip(clip, made), f"{peak:.2f}", f"{speeds.mean():+.0%} ({max(speeds, key=abs):+.0%})"


def _takes(data: Path, loop: bool) -> Iterator[Row]:
    for name in _REFERENCES:
        clip = reference(data, name)
        made = animatica.generate(
            clip, duration_frames=2 * len(clip), seed=1, samples=_SEEDS, loop=loop
        )
        copied = np.mean([takes.longest_copy(clip, take) for take in made])
        novelty = (
            f"{np.mean([takes.coverage(clip, take) for take in made]):.1%}",
            f"{takes.spread(clip, made):.2f}",
            f"{copied:.1f} of {len(clip) / clip.fps:.1f} s",
        )
        yield name, *(() if loop else novelty), *_likeness(clip, made, loop)


def _directed(data: Path) -> Iterator[Row]:
    for name in ("CMU walk", "Walk in a circle", "Bandai walk", "Angry run", "Run on the spot"):
        clip = resample(reference(data, name), 30)
        actor = Actor.of(clip)
        velocities = np.diff(clip.root_positions[::5, ::2], axis=0) * 6
        pace = np.linalg.norm(velocities - takes.treadmill_velocity(clip), axis=1).mean()
        path = engine_requests.arc(240, 30, 1.1 * pace, 4 * pace)
        along = engine_requests.takes(clip, 240, path, num_samples=_SEEDS)
        place = along[0].root_positions[120]
        hand = clip.skeleton.names[actor.person.roles["leftHand"]]
        target, start = (
            place + np.array([0.3, 0.3, 0.3]),
            engine_requests.path([0], [path["positions_xz"][0]]),
        )
        pinned = engine_requests.takes(
            clip, 240, start, engine_requests.pin(hand, [120], target), num_samples=_SEEDS
        )
        key = engine_requests.key_pose(along[0], 125, 120, place)
        posed = engine_requests.takes(clip, 240, start, key, num_samples=_SEEDS)
        turned = max(
            quat.angle(quat.mul(t.rotations[120], quat.inv(along[0].rotations[125]))).max()
            for t in posed
        )
        off = max(np.linalg.norm(t.positions(t.skeleton.index(hand))[120] - target) for t in pinned)
        yield (
            name,
            f"{100 * max(engine_requests.path_error(take, path) for take in along):.1f} cm",
            f"{np.degrees(turned):.2f}°",
            f"{100 * off:.2f} cm",
            _slip(clip, along + pinned + posed, on_the_spot=False),
        )


def _time(data: Path) -> Iterator[Row]:
    clip = resample(reference(data, "Walk in a circle"), 30)[:370]
    lengths = (740, 2960, 11840)
    works = [partial(animatica.generate, clip, duration_frames=n, seed=1) for n in lengths]
    alone = partial(
        synthesize, [SynthesisSegment(clip, 740, [1])], SynthesisOptions(30), animatica.Progress()
    )
    matching = partial(takes.bare_matching, clip, 740, 1)
    bare, engine, *took = side_by_side([matching, alone, *works], rounds=9)
    yield "Bare matching steps", 740, ms(bare), "1.0"
    yield "A finished take", 740, ms(engine), f"{engine / bare:.1f}"
    for frames, seconds in zip(lengths, took, strict=True):
        yield (
            "The same through the protocol",
            f"{frames:,}",
            ms(seconds),
            f"{seconds / bare * 740 / frames:.1f}",
        )


def _long_references() -> Iterator[Row]:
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
    table("The engine's time, 65 joints", ["", "Frames", "Time", "Per frame"], _time(data))
    table("Long references, 21 joints", ["Reference", "Time", "Ratio"], _long_references())
    table(
        "Takes of twice the length",
        ["Reference", "Coverage", "Spread", "Longest copy", *likeness],
        _takes(data, False),
    )
    table("The same as loops", ["Reference", *likeness], _takes(data, True))
    table("Directed takes", ["Reference", "Path", "Key pose", "Pin", likeness[0]], _directed(data))
