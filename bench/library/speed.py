"""The time of a warm search and of a warm take, each against a plain thing in the same run."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import animatica
from animatica.motion.resample import resample

from ..measure import ms, seconds, side_by_side, times

Row = tuple[str, ...]
_SENTENCES = (
    ("someone", "a tall man", "the heroine"),
    ("walks", "jumps", "sits down", "throws a punch", "runs and turns left"),
    ("slowly", "in a hurry", "with great care"),
)
_PROMPTS = (
    "walk forward",
    "run forward, then stop and sit down",
    "walk, turn left, jump twice, and wave",
)


def search_row(library: "animatica.Library", model: Path) -> Row:
    """The median times of a search and of encoding alone. No sentence is used twice."""
    from animatica.library.text.minilm import MiniLM

    encoder = MiniLM(model)
    durations = [
        (
            seconds(partial(library.search, sentence), 1),
            seconds(partial(encoder.encode, [sentence]), 1),
        )
        for sentence in map(" ".join, itertools.product(*_SENTENCES))
    ]
    search, encode = np.median(durations[3:], axis=0)  # the first ones load what is needed
    title = f"Search by text in {len(library.clips()):,} clips, against encoding"
    return title, ms(search), ms(encode), times(search / encode), "2x"


def take_rows(data: Path) -> Iterator[Row]:
    """For two rigs and three prompts: 10 s from text, against 10 s from a walk on that rig."""
    walk = resample(animatica.read(data / "bvh/cmu_12_01_walk.bvh"), 30)
    mixamo = animatica.read(data / "characters/mixamo_xbot_3_actions.glb").skeleton
    for name, rig in (("soma30", "soma30"), ("Mixamo", mixamo)):
        reference = animatica.retarget(walk, rig)
        shots = [animatica.Shot(rig).text(prompt, 300) for prompt in _PROMPTS]
        works = [
            partial(animatica.generate, reference, duration_frames=300, seed=1),
            *(partial(animatica.generate, shot, seed=1) for shot in shots),
        ]
        plain, *from_text = side_by_side(works, rounds=5)
        for prompt, duration in zip(_PROMPTS, from_text, strict=True):
            title = f'"{prompt}" on {name}, against one reference'
            yield title, ms(duration), ms(plain), times(duration / plain), "5x"
