"""The flags that several verbs share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

from ..body.standard import NAMED
from ..cleanup.defects import SEVERITIES
from ..errors import AnimaticaError, UsageError
from ..files import real_path, record_inputs
from ..formats.options import (
    QUAT_ORDERS,
    ReadOptions,
    WriteOptions,
    checked_betas,
    checked_hand_pose,
    frame_range,
    metres_per_unit,
    positive,
    up_axis,
)
from ..formats.table import FORMATS
from ..motion.clip import checked_rate
from ..outputs import refuse_overwrite
from ..solve.root_motion import TRAVEL
from ..tasks.delivering import Delivery, Rig
from ..tasks.environment import in_blender

T = TypeVar("T")


def _flag(parse: Callable[[str], T], expected: str) -> Callable[[str], T]:
    def parsed(text: str) -> T:
        try:
            return parse(text)
        except AnimaticaError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None

    return parsed


def _seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise ValueError
    return float(text)


def _metres(text: str) -> float:
    if not abs(float(text)) < 1e6:
        raise ValueError
    return float(text)


def _page(text: str) -> Path:
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise ValueError
    return Path(text)


page = _flag(_page, "the name of an .html file")
count = _flag(lambda text: positive(int(text), "it"), "a whole number")
frames = _flag(frame_range, "A:B")
rate = _flag(lambda text: checked_rate(float(text)), "frames per second")
seconds = _flag(_seconds, "seconds above 0")


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        nargs="?",
        type=Path,
        metavar="INPUT",
        help="a file; inside Blender, none for the open scene",
    )


def check_input(given: object) -> None:
    if not given and not in_blender():
        raise UsageError("give an INPUT file")


def label(path: Path | None) -> str:
    return path.name if path else "Scene"


def protect(given: argparse.Namespace, *outputs: Path | None) -> None:
    """No output may be one of the files that the verb reads, or another output."""
    sources = getattr(given, "inputs", None) or [getattr(given, "input", None)]
    sources = [*sources, *(getattr(given, flag, None) for flag in ("roles", "to", "to_roles"))]
    record_inputs(Path(source) for source in sources if source)
    named = [path for path in outputs if path]
    for number, path in enumerate(named):
        refuse_overwrite(path)
        if real_path(path) in map(real_path, named[:number]):
            raise UsageError(f"{path} is named for two outputs; give each its own name")


def add_floor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--floor",
        type=_flag(_metres, "a height in metres"),
        metavar="METRES",
        help="the floor's height; default: 0, or that of the rest pose",
    )


def add_severity(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--severity", choices=SEVERITIES, default=SEVERITIES[0], help="leave out any lesser defects"
    )


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", type=page, metavar="PAGE", help="also write a review page, as .html"
    )


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust-scripts",
        action="store_true",
        help="let a .blend run its Python drivers and scripts",
    )


def add_pose_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pose-model",
        type=Path,
        metavar="PATH",
        help="the pose model's npm archive; default: ANIMATICA_POSE_MODEL, else the one fetched",
    )


def add_reading(parser: argparse.ArgumentParser, allow_missing: bool = False) -> None:
    """`allow_missing` is for the verbs that deal with frames that have no data."""
    parser.set_defaults(allow_missing=allow_missing)
    add = parser.add_argument_group("reading").add_argument
    add("--armature", metavar="NAME", help="which armature, if there are several")
    add("--action", metavar="NAME", help="which action; default: whatever the file plays")
    add("--frames", type=frames, metavar="A:B", help="first and last frame")
    add("--root", metavar="BONE", help="the bone that the skeleton starts at")
    add(
        "--bones",
        action="append",
        metavar="PATTERN",
        help="bones to take instead of the deform bones: a name, a pattern such as 'DEF-*', or a "
        "bone collection; may be repeated",
    )
    add(
        "--units",
        type=_flag(metres_per_unit, "a unit"),
        help="m, dm, cm, mm, in, ft, cmu, or metres per unit",
    )
    add(
        "--up",
        type=_flag(up_axis, "an axis"),
        metavar="AXIS",
        help="the file's up axis: x, y, z, -x, -y or -z",
    )
    add(
        "--source-fps", type=rate, metavar="FPS", help="the rate that the file's frames really have"
    )
    add_trust(parser)
    add("--roles", type=Path, metavar="FILE", help="a role map that corrects the humanoid's roles")
    add("--keep-first-frame", action="store_true", help="BVH: keep an inserted pose at the start")
    add("--quat-order", choices=QUAT_ORDERS, help="G1 CSV: the order of the root's quaternion")
    add("--rest-zero", action="store_true", help="G1 CSV: angles are zero in Kimodo's rest pose")


def add_writing(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("writing")
    group.add_argument("--format", choices=FORMATS, help="default: by the extension")
    add = group.add_argument
    add("--fps", type=rate, help="resample to this rate")
    add(
        "--out-units",
        type=_flag(metres_per_unit, "a unit"),
        metavar="UNITS",
        help="BVH; default: cm",
    )
    add("--out-up", type=_flag(up_axis, "an axis"), metavar="AXIS", help="AMASS; default: z")
    add(
        "--betas",
        type=_flag(checked_betas, "numbers"),
        metavar="A,B,...",
        help="AMASS: the body's shape, as --betas=-0.5,1.2; default: the input's or Kimodo's",
    )
    add(
        "--hand-pose",
        type=_flag(checked_hand_pose, "a hand pose"),
        metavar="POSE",
        help="AMASS: hold both hands flat, relaxed, or in a pose of 90 numbers",
    )
    add("--standard-tpose", action="store_true", help="SOMA BVH: rest in the T-pose, not its own")
    add("--out-quat-order", choices=QUAT_ORDERS, help="G1 CSV; default: wxyz")
    add("--out-rest-zero", action="store_true", help="G1 CSV: zero angles in Kimodo's rest pose")
    add("--clamp", action="store_true", help="G1 CSV: keep every hinge within its limits")
    return group


def add_delivery(
    parser: argparse.ArgumentParser,
    metavar: str,
    needs_target: bool = False,
    needs_output: bool = True,
) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=needs_output,
        type=Path,
        metavar=metavar,
        help="for a character, a .blend, FBX, USD or glTF holds it with the motion baked",
    )
    add = parser.add_argument_group("the rig that gets the motion").add_argument
    add("--to", required=needs_target, metavar="RIG", help=f"a file, or {', '.join(NAMED)}")
    add("--to-armature", metavar="NAME", help="which of its armatures, if there are several")
    add("--to-roles", type=Path, metavar="FILE", help="a role map for it")
    add(
        "--travel",
        choices=TRAVEL,
        default="hips",
        help="what carries the body over the ground (default: hips)",
    )


def delivery(given: argparse.Namespace, source: Rig | None = None) -> Delivery:
    """`source` is the rig that the motion is on, if not INPUT's."""
    check_input(source or given.input)
    if not given.to and (given.to_armature or given.to_roles):
        raise UsageError("--to-armature and --to-roles need --to")
    trust = given.trust_scripts
    options = ReadOptions(armature=given.to_armature, roles=given.to_roles, trust_scripts=trust)
    target = Rig.named(given.to, options) if given.to else None
    source = source or Rig(given.input, reading(given))
    return Delivery(given.output, writing(given), source, target, given.travel)


def reading(arguments: argparse.Namespace) -> ReadOptions:
    return ReadOptions(
        **{field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    )


def writing(arguments: argparse.Namespace) -> WriteOptions:
    """An option that reading has too is `--out-...` for writing."""
    shared = {field.name for field in fields(ReadOptions)}
    flags = {f.name: f"out_{f.name}" if f.name in shared else f.name for f in fields(WriteOptions)}
    return WriteOptions(
        **{name: getattr(arguments, flag) for name, flag in flags.items() if flag in arguments}
    )
