"""The built-in engine: the `synthesis` package behind the `Engine` interface."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..body.standard.figure import FIGURE
from ..errors import AnimaticaError
from ..failures import try_each
from ..formats import json_fields as js
from ..formats import reference
from ..library.catalog import GET_STARTER, Catalog, open_catalog
from ..library.store import Store
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import GROUND, length
from ..notes import info
from ..progress import Progress
from ..retargeting.pipeline import retarget_resting_fingers
from ..synthesis import example_walk
from ..synthesis.constraints import Constraints
from ..synthesis.engine import synthesize
from ..synthesis.options import DEFAULT_VARIATION, SynthesisOptions, SynthesisSegment
from ..synthesis.trajectory import Trajectory
from .capabilities import Model, ModelOption, Traits
from .constraints import CONSTRAINT_KINDS, encode_constraints, parse_constraints
from .engine import Outcome, Request
from .fitting import Fitted, encode_reference, fit_references
from .shot import ShotSpec
from .text_segments import with_text_performed

MODEL_ID = "animatica-recombine"
VARIATION_OPTION = ModelOption(
    "variation",
    "number",
    "Variation",
    "0 is the reference itself, extended. Higher cuts it up more, "
    "and above 0.5 the upper body goes its own way",
    default=DEFAULT_VARIATION,
    minimum=0.0,
    maximum=1.0,
)
BUILT_IN_MODEL = Model(
    id=MODEL_ID,
    fps=30.0,
    features=frozenset(
        ("motion_reference", "unconditioned", "retargeting", "segment_seed", "loop")
    ).union(CONSTRAINT_KINDS),
    skeleton_json=reference.skeleton_json(FIGURE),
    options=(VARIATION_OPTION,),
    traits=Traits(
        works_in_world=True,
        resamples=True,
        reports_misses=True,
        prompts_references=False,
        video_alternative="`animatica serve` with the pose model",
        text_alternative=f"a library, which {GET_STARTER} gives it",
    ),
    recommended_seconds=3600.0,
    segment_seconds=math.inf,
    max_duration_seconds=3600.0,
    max_constraints_per_request=1024,
    max_request_bytes=32 << 20,
    max_reference_frames=7200,
)

# For a person who keeps both feet planted, in metres over the ground:
_MAX_LEAN = 0.15  # how far the hips can move
_MAX_REACH = 1.0  # how far from the hips a hand or a foot can get


def built_in_model() -> Model:
    """`BUILT_IN_MODEL`, which also takes text once the library has clips."""
    with suppress(AnimaticaError):  # a damaged library must fail only the takes that use it
        if not Store().has_clips():
            return BUILT_IN_MODEL
    return replace(BUILT_IN_MODEL, features=BUILT_IN_MODEL.features | {"text"})


class BuiltInEngine:
    """Recombines a shot's references, and performs its text from the library, in this process."""

    def models(self, progress: Progress) -> list[Model]:
        return [built_in_model()]

    def prepare(self, request: Request) -> Request:
        """The request reduced and rounded as it would be for a server. Its `size` is an estimate.

        The least change to a reference can change which of its frames match best, so only equally
        rounded numbers give a seed the same take here and from `animatica serve`.
        """
        shot, model = request.shot, request.model
        joints = reference.skeleton_json(shot.skeleton)["joints"]
        entries = encode_constraints(shot.constraints, shot.skeleton)
        used_bytes = len(js.compact([joints, entries]))
        is_near_limit = 2 * (used_bytes + _estimated_bytes(shot)) > model.max_request_bytes

        def encode(frames: int, clip: Clip, decimals: int) -> bytes:
            # Encoding is slow, and is needed only near the limit, or to refuse a single frame.
            is_needed = is_near_limit or len(clip) < 2
            return encode_reference(frames, clip, decimals) if is_needed else b""

        shot, fitted = fit_references(shot, model, used_bytes, encode)
        offsets = np.array([joint["rest_translation"] for joint in joints])
        skeleton = Skeleton(shot.skeleton.names, shot.skeleton.parents, offsets)
        if shot.has_text:  # the library's motion is retargeted, which the user's roles decide
            skeleton = skeleton.with_roles(shot.skeleton.roles)
        segments = list(shot.segments)
        for number, fit in fitted.items():
            segments[number] = replace(segments[number], reference=_rounded(fit, skeleton))
        constraints = parse_constraints(entries, skeleton, shot.frames)
        shot = replace(shot, rig=skeleton, segments=tuple(segments), constraints=constraints)
        return replace(request, shot=shot, size=used_bytes + _estimated_bytes(shot))

    def generate(self, requests: Sequence[Request], progress: Progress) -> Iterator[Outcome]:
        return try_each(lambda request: _synthesize_takes(request, progress), requests)


def _estimated_bytes(shot: ShotSpec) -> int:
    """About how large the shot's references are as JSON."""
    return reference.estimated_size(sum(map(len, shot.references)), len(shot.skeleton))


def _rounded(fitted: Fitted, skeleton: Skeleton) -> Clip:
    """The clip that its JSON would hold: rounded, with resting joints at rest, and no labels."""
    clip, decimals = fitted.clip, fitted.decimals
    resting = clip.resting & set(skeleton.names[1:])
    rotations = np.round(quat.continuous(clip.rotations), decimals)
    rotations[:, [skeleton.index(name) for name in resting]] = quat.IDENTITY
    root = np.round(clip.root_positions, reference.length_decimals(clip.skeleton, decimals))
    return Clip(skeleton, rotations, root, clip.fps, resting=resting)


def _synthesize_takes(request: Request, progress: Progress) -> list[Clip]:
    """One take for each sample of the request, with the notes of its references."""
    shot, options = request.shot, request.options
    clips = [segment.reference for segment in shot.segments]
    if not any(clips) and not shot.has_text:
        clips[0] = _default_reference(shot.skeleton, shot.constraints)
    parts = []
    for number, (segment, clip) in enumerate(zip(shot.segments, clips, strict=True)):
        # Segments and samples go in the high bits, so that consecutive seeds share no random draws.
        seed = options.seed + (number << 40) if segment.seed is None else segment.seed
        seeds = [seed + (sample << 32) for sample in range(options.samples)]
        parts.append(SynthesisSegment(clip, segment.frames, seeds))
    variation = options.model_options.get("variation", DEFAULT_VARIATION)
    settings = SynthesisOptions(
        shot.fps,
        shot.constraints,
        variation,
        options.loop,
        options.transition_frames,
        _footwork_library(shot),
    )
    if not shot.has_text:
        return _with_reference_notes(parts, settings, progress)
    takes = []
    for sample in range(options.samples):  # each has its own choice of clips
        seeded = [replace(part, seeds=[part.seeds[sample]]) for part in parts]
        performed = with_text_performed(shot, seeded, variation, options.loop, progress)
        takes += _with_reference_notes(performed, settings, progress)
    return takes


def _footwork_library(shot: ShotSpec) -> Catalog | None:
    """The library, if the shot may need its starts, stops and turns, and it can be read."""
    if shot.constraints.last_frame > 0:
        with suppress(AnimaticaError):  # those steps are then planned
            store = Store()
            return open_catalog(store) if store.has_clips() else None
    return None


def _with_reference_notes(
    parts: Sequence[SynthesisSegment], settings: SynthesisOptions, progress: Progress
) -> list[Clip]:
    notes = [note for part in parts if part.reference for note in part.reference.notes]
    return [take.noting(*notes) for take in synthesize(parts, settings, progress)]


def _default_reference(skeleton: Skeleton, constraints: Constraints) -> Clip:
    """The reference for a shot that has none: the example walk, or a still pose."""
    actor = Actor.of(Clip.at_rest(skeleton))
    trajectory = Trajectory.of(constraints, actor, BUILT_IN_MODEL.fps)
    if actor.person and (not constraints or _needs_steps(constraints, trajectory, actor)):
        walk = example_walk()[::-1] if _walks_backwards(trajectory) else example_walk()
        note = info("default_walk", "With no reference, the body strolls")
        return retarget_resting_fingers(walk, skeleton).noting(note)
    rotations, root = quat.identity(2, len(skeleton)), skeleton.offsets[0]
    if constraints.poses:
        first = min(constraints.poses, key=lambda pose: pose.frame)
        rotations[:, first.joints] = first.rotations
        root = root if first.root is None else first.root
    note = info("default_pose", "With no reference, the body moves only to meet the constraints")
    return Clip(skeleton, rotations, np.tile(root, (2, 1)), 2.0).noting(note)


def _needs_steps(constraints: Constraints, trajectory: Trajectory, actor: Actor) -> bool:
    """Whether the constraints, of whatever kind, take the body somewhere that it must walk to."""
    if any(len(path.frames) > 1 for path in constraints.paths):
        return True
    roots = trajectory.position_keys[1]
    if length(roots - roots[:1]).max(initial=0) > _MAX_LEAN * actor.size:
        return True
    if not constraints.pins:
        return False
    targets = np.concatenate([pin.positions for pin in constraints.pins]) * GROUND
    stance = roots[0] if len(roots) else targets.mean(axis=0)
    return bool(length(targets - stance).max() > _MAX_REACH * actor.size)


def _walks_backwards(trajectory: Trajectory) -> bool:
    """Whether there are several key poses, and all face over 120° away from the travel."""
    if not trajectory.leads or len(trajectory.pose_headings) < 2:
        return False
    x, _, z = trajectory.position_keys[1][-1] - trajectory.position_keys[1][0]
    return all(
        np.cos(heading - np.arctan2(x, z)) < -0.5 for heading in trajectory.pose_headings.values()
    )
