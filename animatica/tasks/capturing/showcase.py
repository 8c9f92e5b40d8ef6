"""The showcase: the skinned characters, rendered by Blender from the video's own camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ...bake_options import BakeOptions
from ...errors import AnimaticaError
from ...formats.options import ReadOptions, WriteOptions
from ...motion import Clip
from ...progress import Progress
from ...retargeting.options import FitOptions
from ...video.plate import Plate
from ..delivery import Delivery, Take, pairs
from ..delivery.scene_jobs import SceneToSave
from ..reader import run_on_file
from ..worker import Worker, WorkerCrashed


@contextmanager
def rendered_characters(
    delivery: Delivery, clips: list[Clip], plate: Plate, worker: Worker, progress: Progress
) -> Iterator[list[Path]]:
    """A temporary picture for each frame of the clips, on the rigs that they are delivered to."""
    rig = delivery.to
    assert rig
    assert isinstance(rig.source, Path)
    with (
        TemporaryDirectory() as folder,
        pairs.partner_file(delivery.partner, worker, progress) as partner,
    ):
        writing, takes = WriteOptions("blend"), list(map(Take, clips))
        saving = SceneToSave(
            takes, Path(folder), writing, BakeOptions("hips"), FitOptions(), partner
        )
        try:
            run_on_file(
                rig.source,
                render_takes,
                worker,
                progress,
                as_scene=True,
                options=rig.options,
                saving=saving,
                plate=plate,
            )
        except WorkerCrashed as error:
            raise AnimaticaError(
                "Blender could not render the showcase; it needs OpenGL, "
                "or on a server the packages libegl1 and libgl1-mesa-dri"
            ) from error
        yield sorted(Path(folder).glob("*.png"))


def render_takes(
    path: Path, options: ReadOptions, saving: SceneToSave, plate: Plate, progress: Progress
) -> None:
    """A worker's job: open the characters, bake the takes, and render into `saving.output`."""
    from ...blender.showcase import render_frames

    cast = pairs.baked_cast(path, options, saving, progress)
    render_frames(plate, cast.placement, cast.sources[0].scene, saving.output, progress)
