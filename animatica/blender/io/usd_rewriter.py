"""A copy of a USD file with an edited take in it, made with the USD library that Blender ships.

Only the skeleton's animation is authored anew, in the file's top layer.
"""

import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...errors import AnimaticaError
from ...files import read_bytes
from ...formats.options import ReadOptions
from ...formats.preserving.edits import TakeEdit
from ...formats.preserving.losses import uncopied_file_notes
from ...formats.preserving.node_motion import NodeEdit, NodeMotion, apply_edit, file_to_clip
from ...formats.source import Encoded
from ...motion import matrices, quat
from ...motion.arrays import Floats, length
from .. import compat

_SAME_POSE = 1e-3  # metres between a joint as USD has it and as Blender has imported it


def rewrite(path: Path, options: ReadOptions, edits: Sequence[TakeEdit], suffix: str) -> Encoded:
    """The file with its take replaced, as the kind of USD file that `suffix` stands for."""
    if not compat.has_pxr():
        raise AnimaticaError(
            "--preserve needs Blender's USD library, which the bpy 4.2 wheel hides"
        )
    from pxr import Usd

    stage = Usd.Stage.Open(str(path))
    try:
        for edit in edits:
            _replace_take(stage, options, edit)
        return _as_file(stage.GetRootLayer(), path, suffix)
    finally:
        stage.GetRootLayer().Reload(force=True)  # the library keeps an opened layer for later


def _replace_take(stage: Any, options: ReadOptions, edit: TakeEdit) -> None:
    """Author the edited motion on the skeleton that the original was read from."""
    query, times, nodes = _find_skeleton(stage, options, edit)
    posed = apply_edit(nodes, edit)
    keeps_times = edit.keeps_frames and not options.frames
    if keeps_times and not (posed.moved | posed.turned).any():
        return
    if not keeps_times:
        step = stage.GetTimeCodesPerSecond() / edit.edited.fps
        times = times[0] + step * np.arange(len(edit.edited))
        stage.SetStartTimeCode(times[0])
        stage.SetEndTimeCode(times[-1])
    _author_joints(query, times, posed)
    if posed.moved[:, 0].any() or posed.turned[:, 0].any() or edit.is_new_take:
        _author_placement(query.GetPrim(), times, posed.motion.local_matrices(0))


def _find_skeleton(
    stage: Any, options: ReadOptions, edit: TakeEdit
) -> tuple[Any, Floats, NodeMotion]:
    """The query of the skeleton that plays the original, its frames' time codes, and its motion."""
    from pxr import UsdGeom, UsdSkel

    clip, up = edit.original, UsdGeom.GetStageUpAxis(stage).lower()
    skeletons = (UsdSkel.Skeleton(prim) for prim in stage.Traverse() if prim.IsA(UsdSkel.Skeleton))
    for query in map(UsdSkel.Cache().GetSkelQuery, skeletons):
        if not query.GetAnimQuery():
            continue
        keys = query.GetAnimQuery().GetJointTransformTimeSamples() or [stage.GetStartTimeCode()]
        times = (options.frames or keys)[0] + np.arange(len(clip), dtype=float)
        for units in (UsdGeom.GetStageMetersPerUnit(stage), 1.0):  # Blender 4.2 ignores the unit
            nodes = _node_motion(query, times, clip.skeleton.names, file_to_clip(units, up))
            world, joints = nodes.world_matrices(), list(map(clip.skeleton.index, nodes.joints))
            stored = np.array([world[node][:, :3, 3] for node in nodes.joints.values()])
            is_whole = len(joints) == len(clip.skeleton)
            if (
                is_whole
                and length(stored.swapaxes(0, 1) - clip.positions(joints)).max() < _SAME_POSE
            ):
                return query, times, nodes
    raise AnimaticaError("no skeleton in it moves as Blender shows it; leave out --preserve")


def _node_motion(query: Any, times: Floats, wanted: Sequence[str], to_clip: Floats) -> NodeMotion:
    """A skeleton's motion: node 0 is its own place in the world, and its joints follow."""
    from pxr import UsdGeom

    prim = UsdGeom.Xformable(query.GetPrim())
    names = [str(joint).rpartition("/")[2] for joint in query.GetJointOrder()]
    rows = [
        [prim.ComputeLocalToWorldTransform(time), *query.ComputeJointLocalTransforms(time)]
        for time in times.tolist()
    ]
    translations, rotations, scales = matrices.decompose(np.array(rows).swapaxes(2, 3))
    return NodeMotion(
        parents=[-1, *(parent + 1 for parent in query.GetTopology().GetParentIndices())],
        bones=frozenset(range(1, len(names) + 1)),
        joints={name: names.index(name) + 1 for name in wanted if name in names},
        to_clip=to_clip,
        translations=translations,
        rotations=rotations,
        scales=scales,
    )


def _author_joints(query: Any, times: Floats, posed: NodeEdit) -> None:
    """Key every joint of a skeleton's animation at these time codes, in place of its old keys."""
    from pxr import Gf, UsdSkel, Vt

    animation, motion = UsdSkel.Animation(query.GetAnimQuery().GetPrim()), posed.motion
    animation.GetJointsAttr().Set(query.GetJointOrder())
    attributes = (
        animation.GetTranslationsAttr(),
        animation.GetRotationsAttr(),
        animation.GetScalesAttr(),
    )
    for attribute in attributes:
        attribute.Clear()
    rotations = quat.continuous(motion.rotations)
    for frame, time in enumerate(times.tolist()):
        values = (
            Vt.Vec3fArray(motion.translations[frame, 1:].tolist()),
            Vt.QuatfArray([Gf.Quatf(w, x, y, z) for x, y, z, w in rotations[frame, 1:].tolist()]),
            Vt.Vec3hArray(motion.scales[frame, 1:].tolist()),
        )
        for attribute, value in zip(attributes, values, strict=True):
            attribute.Set(value, time)


def _author_placement(prim: Any, times: Floats, world: Floats) -> None:
    """Key a skeleton's own transform to these `world` matrices (T, 4, 4), unless it has them."""
    from pxr import Gf, UsdGeom

    xformable = UsdGeom.Xformable(prim)
    present = [xformable.ComputeLocalToWorldTransform(time) for time in times.tolist()]
    if np.allclose(np.array(present).swapaxes(1, 2), world, atol=1e-6):
        return
    transform = xformable.MakeMatrixXform()
    transform.GetAttr().Clear()
    for time, matrix in zip(times.tolist(), world, strict=True):
        to_parent = xformable.ComputeParentToWorldTransform(time).GetInverse()
        transform.Set(Gf.Matrix4d(matrix.T.tolist()) * to_parent, time)


def _as_file(layer: Any, path: Path, suffix: str) -> Encoded:
    """The top layer as a file, with the layers and textures that it uses inside it or beside it."""
    top_name, linked, outside = _linked_files(path)
    notes = uncopied_file_notes(outside)
    with TemporaryDirectory() as folder:
        top = Path(folder, "top" + (Path(top_name).suffix if suffix == ".usdz" else suffix))
        layer.Export(str(top))
        if suffix != ".usdz":
            return Encoded(top.read_bytes(), tuple(notes), linked)
        package, member = Path(folder, "package.usdz"), Path(folder, "member")
        with compat.usdz_writer(package) as writer:
            writer.AddFile(str(top), top_name)
            for name, data in linked.items():
                member.write_bytes(data)
                writer.AddFile(str(member), name)
        return Encoded(package.read_bytes(), tuple(notes))


def _linked_files(path: Path) -> tuple[str, dict[str, bytes], list[str]]:
    """The top layer's name, the other files by relative path, and those that lie elsewhere."""
    if path.suffix.lower() == ".usdz":
        with zipfile.ZipFile(path) as package:
            top_name, *names = package.namelist()
            outside = [name for name in names if name.startswith("/") or ".." in Path(name).parts]
            inside = (name for name in names if name not in outside and not name.endswith("/"))
            return top_name, {name: package.read(name) for name in inside}, outside
    top, *others = (Path(os.path.abspath(each)) for each in (path, *compat.usd_dependencies(path)))
    folder, files = top.parent, set(others) - {top}
    within = sorted(file for file in files if file.is_relative_to(folder))
    linked = {file.relative_to(folder).as_posix(): read_bytes(file) for file in within}
    return path.name, linked, sorted(file.name for file in files.difference(within))
