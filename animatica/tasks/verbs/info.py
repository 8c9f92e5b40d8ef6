"""The info task: what a file holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...body.humanoid import NotHumanoid
from ...body.humanoid.virtual_joints import completed, on_skeleton
from ...body.legs import human_legs
from ...errors import NoMotion, UsageError
from ...formats import role_map
from ...formats.options import ReadOptions
from ...formats.source import with_roles
from ...formats.table import format_of
from ...motion import Clip, Skeleton
from ...notes import warning
from ...progress import Progress
from ...solve.contacts import detect_contacts
from ..batch import Announce, BatchOptions, Result, find_files, run_batch
from ..batch.runner import task_without_outputs
from ..folders import batch_summary, has_many_inputs
from ..options import Option
from ..reader import file_task, open_source, run_on_file


@dataclass(frozen=True)
class InfoOptions:
    save_roles: Path | None = Option(
        "write the roles as a map, to correct it", Path, "FILE"
    ).field()
    reading: ReadOptions = field(default_factory=ReadOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)


def describe_files(
    inputs: Sequence[Path], options: InfoOptions, progress: Progress, announce: Announce
) -> Result:
    """`describe_file`, or for folders and several files, a batch."""
    if not has_many_inputs(inputs):
        return describe_file(inputs[0] if inputs else None, options, progress)
    if options.save_roles:
        raise UsageError("--save-roles is for one file, not a folder")
    found = find_files(inputs)
    task = task_without_outputs(describe_file, options=options)
    results = run_batch(task, found.files, options.batch, progress, announce)
    return batch_summary(results, found, announce)


def describe_file(path: Path | None, options: InfoOptions, progress: Progress) -> dict[str, Any]:
    """The facts of a file, or with None of the open scene, as `info --json` prints them."""
    with file_task([path]) as worker:
        facts = run_on_file(path, _describe, worker, progress, options=options.reading)
        if options.save_roles:
            role_map.save(facts["humanoid"] or {}, options.save_roles)
    return facts


def _describe(path: Path | None, options: ReadOptions, progress: Progress) -> dict[str, Any]:
    """Open a file in this process and list its facts. A rig with no motion has 0 frames."""
    source = open_source(path, options, progress)
    try:
        clip = source.clip(options.action)
        frames = len(clip)
    except NoMotion as error:
        if source.body is None or not isinstance(rig := source.body(), Skeleton):
            raise
        clip = with_roles(Clip.at_rest(rig), options).noting(warning("no_motion", str(error)))
        frames = 0
    return {
        "file": path and str(path),
        "format": source.format or (format_of(path).name if path else "blend"),
        "joints": len(clip.skeleton),
        "frames": frames,
        "fps": clip.fps,
        "units": source.units,
        "up": source.up,
        "action": clip.name,
        "actions": list(source.actions),
        "armatures": list(source.armatures),
        "joint_names": list(clip.skeleton.names),
        "notes": list(clip.notes),
    } | _humanoid_facts(clip)


def _humanoid_facts(clip: Clip) -> dict[str, Any]:
    """The roles, the rest pose's facing (degrees from +Z) and the floor (m), or why not."""
    try:
        humanoid = completed(clip)
    except NotHumanoid as reason:
        return {"humanoid": None, "not_humanoid": str(reason), "facing": None, "floor": None}
    clip = on_skeleton(clip, humanoid.skeleton) if humanoid.virtual else clip
    facing, floor = humanoid.facing, detect_contacts(clip, human_legs(humanoid)).floor
    # Adding 0.0 turns -0.0 into 0.0.
    return {
        "humanoid": humanoid.role_names,
        "facing": None if facing is None else round(math.degrees(facing), 1) + 0.0,
        "floor": round(floor, 3) + 0.0,
    }
