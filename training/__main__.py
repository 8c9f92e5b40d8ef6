"""`python -m training MOTION`: makes the lifting network's weights. See docs/lifting.md."""

import argparse
import pickle
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from animatica.video.lifting.network import WEIGHTS_FILE
from animatica.video.tracking import model_files
from animatica.video.tracking.blazepose import BlazePose

from . import characters
from .error_model import ErrorModel
from .examples import draw_example
from .learning import save_weights, train
from .measuring import Measurement, measure
from .recordings import Variations, read_recordings

T = TypeVar("T")

_PEOPLE = 60
_MANNEQUIN_FILE = "AnimationLibrary_Godot_Standard.gltf"
_MANNEQUIN_SHARE = 0.25  # of the renders


def kept(path: Path, make: Callable[[], T]) -> T:
    """What `make` returns. It is saved at `path`, so that a later run can go on from there."""
    if not path.exists():
        made = pickle.dumps(make())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(made)
    return pickle.loads(path.read_bytes())


def measurements(variations: Variations, motion: Path, work: Path, count: int) -> list[Measurement]:
    """BlazePose's landmarks in so many renders, but for those in which it finds nobody."""

    def cast() -> list[characters.Character]:
        mannequin = characters.mannequin(next(motion.rglob(_MANNEQUIN_FILE)))
        return [*characters.people(np.random.default_rng(0), _PEOPLE), mannequin]

    *people, mannequin = kept(work / "characters.pickle", cast)
    model = BlazePose(*model_files.networks())

    def measured(seed: int) -> Measurement | None:
        rng = np.random.default_rng(seed)
        character = mannequin if rng.random() < _MANNEQUIN_SHARE else people[rng.integers(_PEOPLE)]
        return measure(variations, character, model, rng)

    found = (kept(work / f"renders/{n}.pickle", partial(measured, n)) for n in range(count))
    return [each for each in found if each]


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("motion", type=Path, help="a folder with the starter set, and more BVH")
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="for the stages")
    parser.add_argument("--renders", type=int, default=2300, help="to measure BlazePose on")
    parser.add_argument("--steps", type=int, default=12000, help="to train for")
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast, if the CPU has it")
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    given = parser.parse_args()
    if not any(given.motion.rglob(_MANNEQUIN_FILE)):
        parser.error(f"{given.motion} has no {_MANNEQUIN_FILE}, which is in the starter set")

    torch.manual_seed(0)
    files = repr([(path.name, path.stat().st_size) for path in sorted(given.motion.rglob("*.bvh"))])
    stored = given.work / f"recordings-{zlib.crc32(files.encode()):08x}.pickle"
    recordings = kept(stored, lambda: [*read_recordings(given.motion)])
    variations = Variations(recordings)
    measured = measurements(variations, given.motion, given.work, given.renders)
    draw = partial(draw_example, variations, ErrorModel.fit(measured), measured)
    save_weights(train(draw, given.steps, given.bfloat16), given.output)


if __name__ == "__main__":
    main()
