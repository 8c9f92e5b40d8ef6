"""An AMASS file's `betas` and `gender`, which are carried through but cannot be applied."""

from dataclasses import replace

import numpy as np

from ..body.humanoid import Humanoid
from ..body.legs import human_legs
from ..body.standard.smplx import SHAPE
from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.axes import Y
from ..motion.skeleton import SmplShape
from ..solve.contacts import Footing
from .npz import Archive

# Metres. Our body is tall, and a short adult's stands about this much higher for the same `trans`.
# A floor that is farther from 0 is not explained by the shape.
_MAX_FLOOR_OFFSET = 0.35
_NOTED_FLOOR_OFFSET = 0.03  # metres: the least that `check` would report as a gap


def with_shape(clip: Clip, archive: Archive, sample: int, samples: int) -> Clip:
    """The upright clip of one of the archive's samples, with the archive's body on its skeleton.

    `trans` puts the file's own body on the floor, so ours, with legs of another length, stands
    above or below it. The rest pose is moved to that height, which makes it the clip's floor.
    Otherwise `clean` would move the take, and the file's own body would then float.
    """
    try:
        shape = _read(archive, sample, samples)
    except AnimaticaError as error:
        return clip.noting(f"The body's shape is left out: {error}")
    if shape is None or _is_ours(shape):
        return clip
    floor = Footing.of(clip, human_legs(Humanoid.of(clip.skeleton))).floor
    skeleton = replace(clip.skeleton, smpl_shape=shape)
    notes = ["The body has a standard shape: betas are not applied, but are kept for writing AMASS"]
    if abs(floor) < _MAX_FLOOR_OFFSET:
        skeleton = skeleton.shifted(floor * Y)
        if abs(floor) > _NOTED_FLOOR_OFFSET:
            notes.append(
                f"The feet stand at {floor:.2f} m, which is put down to the body's shape and taken "
                "as the floor; overrule with --floor"
            )
    return clip.replace(skeleton=skeleton).noting(*notes)


def _read(archive: Archive, sample: int, samples: int) -> SmplShape | None:
    if not archive.first("betas", "gender"):
        return None
    betas = archive.numbers("betas") if archive.first("betas") else np.zeros(len(SHAPE.betas))
    if not betas.size:
        raise AnimaticaError("'betas' is empty")
    if betas.ndim > 1 and len(betas) == samples:
        betas = betas[sample]
    betas = np.atleast_2d(betas)
    mean = betas.reshape(-1, betas.shape[-1]).mean(axis=0)  # estimators give a shape for each frame
    gender = archive.text("gender") if archive.first("gender") else "neutral"
    return SmplShape(tuple(mean.tolist()), gender)


def _is_ours(shape: SmplShape) -> bool:
    alike = shape.gender == SHAPE.gender and len(shape.betas) == len(SHAPE.betas)
    return alike and np.allclose(shape.betas, SHAPE.betas, rtol=0, atol=1e-6)
