"""`RigSource`: the file, standard skeleton or open scene that a rig comes from."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...errors import AnimaticaError
from ...files import prefix_errors
from ...formats.gltf.reader import open_document
from ...formats.options import ReadOptions
from ...formats.robots.named import is_robot_model, named_robot
from ...formats.table import EXTENSIONS, FORMATS, Format, format_of
from ...motion import Clip, Skeleton
from ...progress import Progress
from ...retargeting.targets import NAMED_TARGETS
from ...words import listed
from ..reader import is_gltf, read_body, read_scene_body, run_on_file
from ..worker import Worker


@dataclass(frozen=True)
class RigSource:
    """Where a rig comes from: a file, a standard skeleton's name, or None for the open scene."""

    source: Path | str | None
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def named(cls, given: str, options: ReadOptions) -> "RigSource":
        """From what a user typed: a standard skeleton's name in any case, or a file's."""
        if given.lower() in NAMED_TARGETS:
            return cls(given.lower(), options)
        is_known = Path(given).suffix.lower() in EXTENSIONS or is_robot_model(Path(given))
        if not is_known and not Path(given).exists():
            raise AnimaticaError(f"{given}: no such file, and none of {listed(NAMED_TARGETS)}")
        return cls(Path(given), options)

    @property
    def is_robot(self) -> bool:
        """Whether it is a robot's model, built in or in a file."""
        if isinstance(self.source, str):
            return NAMED_TARGETS[self.source].robot is not None
        return self.source is not None and is_robot_model(self.source)

    @cached_property
    def is_character(self) -> bool:
        """Whether Blender opens it as a scene with an armature. A glTF needs a skin for that."""
        if not isinstance(self.source, Path):
            return self.source is None
        if is_gltf(self.source):
            return self.source.suffix.lower() != ".vrma" and _gltf_has(self.source, "skins")
        return format_of(self.source).holds_meshes

    @property
    def has_meshes(self) -> bool:
        """Whether it may have meshes, which a bare skeleton leaves out."""
        if isinstance(self.source, Path) and is_gltf(self.source):
            return _gltf_has(self.source, "meshes")
        return self.is_character

    @property
    def format(self) -> Format | None:
        """Its file's format, which for the open scene is .blend. None for a standard skeleton."""
        if isinstance(self.source, str):
            return None
        return format_of(self.source) if self.source else FORMATS["blend"]

    def body(self, worker: Worker, progress: Progress, as_scene: bool = False) -> Clip | Skeleton:
        """Read the rig as a target for retargeting: `as_scene`, the way Blender imports it."""
        if self.source and self.is_robot:
            return named_robot(self.source).rig_with_roles(self.options.role_map)
        if isinstance(self.source, str):
            return NAMED_TARGETS[self.source].with_roles(self.options.role_map)
        job = read_scene_body if as_scene else read_body
        return run_on_file(self.source, job, worker, progress, as_scene, options=self.options)


def _gltf_has(path: Path, section: str) -> bool:
    """Whether a glTF file has any entry in a top-level list, such as "skins"."""
    with prefix_errors(path):
        return bool(open_document(path).all(section))
