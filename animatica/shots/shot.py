"""A shot: the segments of motion to generate, in order, and the constraints that they must meet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..body.actor import Actor
from ..body.humanoid import Humanoid
from ..body.standard import SOMA30
from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..formats.options import checked_count
from ..limits import MAX_FRAMES
from ..motion import Clip, Skeleton, quat, rigid, space
from ..motion.arrays import GROUND, Floats, Ints, Y, checked, length, unit
from ..motion.clip import checked_rate
from ..notes import Note
from ..retargeting.pipeline import retarget_resting_fingers
from ..retargeting.targets import resolve_target
from ..synthesis.blocking.marks import Mark
from ..synthesis.blocking.obstacles import Obstacle
from ..synthesis.blocking.planner import Blocking
from ..synthesis.constraints import Constraints, KeyPose, Pin, RootPath
from ..synthesis.trajectory import StartPlacement
from .constraints import parse_constraints
from .directing.acting import Acting
from .directing.directions import Directions, Grip, Look
from .directing.lengths import fitted_lengths, segment_delays
from .directing.staging import StagedShot
from .segments import Segment, Video


class Shot:
    """Motion to generate. Immutable: each method returns a new shot with one thing added.

    rig    what the takes are on: a skeleton, a clip on it, or a standard skeleton's name. By
           default the first reference's, else "soma30"
    fps    the rate of the takes, at which all frames count, from 0. By default the first
           reference's, else 30
    floor  the height that the character stands at

    Positions, such as `places`, are in a clip's world space: Y up, metres.
    """

    def __init__(
        self, rig: Clip | Skeleton | str | None = None, fps: float | None = None, floor: float = 0.0
    ) -> None:
        self._chosen_rig = None if rig is None else resolve_target(rig)
        self._fps = None if fps is None else checked_rate(fps)
        self._floor = float(checked(floor, "the floor", ()))
        self._segments: tuple[Segment, ...] = ()
        self._constraints = Constraints()
        self._directions = Directions()
        self._start: StartPlacement | None = None
        self._redo: tuple[Clip, range] | None = None

    @property
    def skeleton(self) -> Skeleton:
        return self._rig if isinstance(self._rig, Skeleton) else self._rig.skeleton

    @property
    def fps(self) -> float:
        return self._fps or 30.0

    @property
    def frames(self) -> int:
        return sum(segment.frames for segment in self._segments)

    def __repr__(self) -> str:
        kinds = ", ".join(segment.kind for segment in self._segments)
        return f"<Shot: {kinds or 'empty'}; {self.frames} frames at {self.fps:g} fps>"

    def reference(self, clip: Clip, frames: int | None = None, prompt: str = "") -> Shot:
        """Add motion like a clip's, by default as long. `prompt` is for models that read text."""
        if not isinstance(clip, Clip):
            raise AnimaticaError(f"a reference is one Clip, not a {type(clip).__name__}")
        shot = self._replace(chosen_rig=self._chosen_rig or clip, fps=self._fps or clip.fps)
        if frames is None:
            frames = round(((clip.duration_frames or len(clip)) - 1) * shot.fps / clip.fps) + 1
        clip, prompt = on_shots_rig(shot, clip), _checked_prompt(prompt, required=False)
        return shot._add_segment("motion_reference", frames, reference=clip, prompt=prompt)

    def text(self, prompt: str, frames: int) -> Shot:
        """Add the motion that a prompt describes."""
        return self._add_segment("text", frames, prompt=_checked_prompt(prompt))

    def unconditioned(self, frames: int) -> Shot:
        """Add frames that the model fills as it sees fit."""
        return self._add_segment("unconditioned", frames)

    def video(
        self,
        source: str | Path,
        frames: int,
        start_s: float | None = None,
        end_s: float | None = None,
        fps: float | None = None,
    ) -> Shot:
        """Add motion like that in a video, from a file or an https URL."""
        video = Video(source, start_s, end_s, fps)
        return self._add_segment("video_reference", frames, video=video)

    def pose(self, prompt: str) -> Shot:
        """Add the single frame that a prompt describes. It must be the shot's only segment."""
        return self._add_segment("pose", 1, prompt=_checked_prompt(prompt))

    def start(self, at: Clip | ArrayLike, heading: float = 0.0) -> Shot:
        """Start at a clip's first position and heading, or over a position (3,) with a heading."""
        if isinstance(at, Clip):
            start = StartPlacement.of(self._in_world(at), actor_of(self._rig))
            return self._replace(chosen_rig=self._rig, start=start)
        heading = float(checked(heading, "the heading", ()))
        return self._replace(start=StartPlacement(checked(at, "the start", (3,)) * GROUND, heading))

    def key_pose(self, frame: int, clip: Clip, placed: bool = True) -> Shot:
        """Pass through a clip's first pose. Unless `placed`, position and heading stay free."""
        pose = rigid.without_translations(self._in_world(clip[:1]))
        joints = np.arange(0 if placed else 1, len(pose.skeleton))
        root = pose.root_positions[0] if placed else None
        rotations = pose.rotations[0].copy()
        if not placed:  # the root's rotation would fix a heading, so its children take its tilt
            children = list(pose.skeleton.children[0])
            tilt = quat.mul(quat.about(Y, -quat.twist(rotations[0], Y)), rotations[0])
            rotations[children] = quat.mul(tilt, rotations[children])
        key = KeyPose(int(_checked_frames([frame])[0]), joints, rotations[joints], root)
        return self._add_constraints(Constraints(poses=(key,)))

    def path(self, frames: ArrayLike, places: ArrayLike, headings: ArrayLike | None = None) -> Shot:
        """Be over these places (N, 3) on these frames. A heading of 0 faces +Z, and pi/2 +X."""
        keys = _checked_frames(frames)
        angles = None if headings is None else checked(headings, "headings", (len(keys),))
        path = RootPath(keys, checked(places, "places", (len(keys), 3)), angles)
        return self._add_constraints(Constraints(paths=(path,)))

    def pin(self, joint: str, frames: ArrayLike, places: ArrayLike) -> Shot:
        """Hold a joint, given by its name or its role, at one position (3,) or one per frame."""
        keys, index = _checked_frames(frames), self.skeleton.index(self._joint_name(joint))
        pin = Pin(index, keys, _per_frame(places, "places", len(keys), 3))
        return self._add_constraints(Constraints(pins=(pin,)))

    def mark(
        self,
        place: ArrayLike,
        heading: float | None = None,
        frame: int | None = None,
        segment: int | None = None,
        name: str = "",
    ) -> Shot:
        """Be over a place (3,), perhaps with a heading: on `frame`, or when the pace gets there.

        Marks without a frame are reached in the order that they are added, each during its
        `segment`, counted from 0. By default they are shared out among the segments that travel.
        """
        if frame is not None and segment is not None:
            raise AnimaticaError("a mark has a frame or a segment, not both")
        mark = Mark(
            checked(place, "a mark's place", (3,)) * GROUND,
            None if heading is None else float(checked(heading, "a mark's heading", ())),
            None if frame is None else int(_checked_frames([frame])[0]),
            None if segment is None else js.as_whole(segment, "the segment", len(self._segments)),
            repr(name) if name else f"mark {len(self._directions.marks) + 1}",
        )
        return self._direct(marks=(*self._directions.marks, mark))

    def follow(self, points: ArrayLike, segment: int | None = None) -> Shot:
        """Follow the line through points (N, 3) at each segment's own pace. An idle stands.

        With a `segment`, counted from 0, the path is that segment's alone.
        """
        line = checked(points, "a path's points", (None, 3)) * GROUND
        if len(line) < 2:
            raise AnimaticaError("a path needs two points or more")
        if segment is None:
            return self._direct(path=line)
        segments = list(self._segments)
        number = js.as_whole(segment, "the segment", len(segments))
        segments[number] = replace(segments[number], path=line)
        return self._replace(segments=tuple(segments))

    def obstacle(self, points: ArrayLike, name: str = "") -> Shot:
        """Walk round the upright, convex shape that holds points (N, 3), such as a box's."""
        corners = checked(points, "an obstacle's points", (None, 3))
        if not len(corners):
            raise AnimaticaError("an obstacle needs at least one point")
        return self._direct(obstacles=(*self._directions.obstacles, Obstacle.around(corners, name)))

    def grip(
        self,
        hand: str,
        frames: ArrayLike,
        places: ArrayLike,
        rotations: ArrayLike | None = None,
        radius: float = 0.0,
        carry: bool = False,
    ) -> Shot:
        """Close "leftHand" or "rightHand" round an object, at one place (3,) or one per frame.

        rotations  the object's, (4,) or one per frame. The thumb then points along the object's +Y,
                   and the fingers along its +Z. By default the thumb is up
        radius     of the object, in metres. The palm touches it there
        carry      the hand stays closed after the last frame
        """
        if hand not in ("leftHand", "rightHand"):
            raise AnimaticaError(f"a grip's hand is 'leftHand' or 'rightHand', not {hand!r}")
        self._require_role(hand, "a grip")
        keys, turns = _checked_frames(frames), None
        if rotations is not None:
            turns = _per_frame(rotations, "rotations", len(keys), 4)
            if length(turns).min() < 1e-6:
                raise AnimaticaError("a grip's rotation is all zeros, which is no rotation")
            turns = unit(turns)
        if (size := float(checked(radius, "the radius", ()))) < 0:
            raise AnimaticaError("a grip's radius is 0 or more")
        positions = _per_frame(places, "places", len(keys), 3)
        grip = Grip(hand.removesuffix("Hand"), keys, positions, turns, size, bool(carry))
        return self._direct(grips=(*self._directions.grips, grip))

    def look_at(self, frames: ArrayLike, places: ArrayLike) -> Shot:
        """Turn the head and chest towards one position (3,), or one per frame."""
        self._require_role("head", "a look-at")
        keys = _checked_frames(frames)
        look = Look(keys, _per_frame(places, "places", len(keys), 3))
        return self._direct(looks=(*self._directions.looks, look))

    def blocking(self) -> Blocking:
        """Where the body will be on each frame, and notes on what cannot be met. It is quick."""
        return self._staged.blocking

    def fit_lengths(self) -> Shot:
        """The shot with each segment as long as its way to its marks takes, at its own pace.

        Whatever is on a frame of a later segment moves with that segment.
        """
        stage, directions = self._staged, self._directions
        old = [segment.frames for segment in self._segments]
        if not stage.is_planned:
            return self
        new = fitted_lengths(stage.request)
        delay = segment_delays(old, new)
        assigned = (  # or else the new lengths could share the marks out differently
            mark if mark.frame is not None else replace(mark, segment=planned.segment)
            for mark, planned in zip(directions.marks, stage.request.marks, strict=False)
        )
        return with_lengths(self, new)._replace(
            directions=replace(directions, marks=tuple(assigned)).delayed(delay),
            constraints=self._constraints.delayed(delay),
        )

    def ground(self, points: ArrayLike) -> Shot:
        """Walk on the surface that these points (N, 3) lie on."""
        return self._add_constraints(Constraints(ground=checked(points, "the ground", (None, 3))))

    def constraint(self, entry: js.Json) -> Shot:
        """Add any constraint in the protocol's own form."""
        if isinstance(entry.get("joint"), str):
            entry = entry | {"joint": self._joint_name(entry["joint"])}
        return self._add_constraints(parse_constraints([entry], self.skeleton, MAX_FRAMES))

    def redo(self, take: Clip, segment: int) -> Shot:
        """Generate only one segment, counted from 0. All other frames stay those of `take`."""
        if len(take) != self.frames:
            raise AnimaticaError(
                f"the take has {len(take)} frames and the shot {self.frames}; send all of it again"
            )
        frames = self.frames_of(segment)
        take, shot = rigid.without_translations(self._in_world(take)), self
        for frame in (frames.start - 1, frames.stop):
            if 0 <= frame < len(take):
                shot = shot.key_pose(frame, take[frame:])
        return shot.start(take)._replace(redo=(take, frames))

    def frames_of(self, segment: int) -> range:
        """The frames of the shot that a segment, counted from 0, covers."""
        number = js.as_whole(segment, "the segment", len(self._segments))
        first = sum(earlier.frames for earlier in self._segments[:number])
        return range(first, first + self._segments[number].frames)

    @cached_property
    def _staged(self) -> StagedShot:
        """The shot with its directions worked out. Raises if its parts do not go together."""
        segments = self._segments
        if not segments:
            raise AnimaticaError("the shot has no segment; add one")
        if len(segments) > 1 and any(segment.kind == "pose" for segment in segments):
            raise AnimaticaError("a pose from text stands alone; make it a shot of its own")
        if (last := max(self._constraints.last_frame, self._directions.last_frame)) >= self.frames:
            raise AnimaticaError(
                f"a constraint is on frame {last}, but the shot has frames 0 to {self.frames - 1}"
            )
        actor, first = actor_of(self._rig), segments[0].reference
        start = self._start or StartPlacement.of(first or Clip.at_rest(self.skeleton), actor)
        return StagedShot(
            segments, self._directions, self._constraints, start, actor, self.fps, self._floor
        )

    def _require_role(self, role: str, purpose: str) -> None:
        person = actor_of(self._rig).person
        if person is None or role not in person.roles:
            raise AnimaticaError(
                f"{purpose} needs a humanoid with a {role!r}, and this rig has none"
            )

    def _direct(self, **changes: Any) -> Shot:
        return self._replace(chosen_rig=self._rig, directions=replace(self._directions, **changes))

    def _joint_name(self, name_or_role: str) -> str:
        person = None if name_or_role in self.skeleton.names else Humanoid.find(self._rig)
        return person.role_names.get(name_or_role, name_or_role) if person else name_or_role

    @property
    def _rig(self) -> Clip | Skeleton:
        return self._chosen_rig or SOMA30

    def _replace(self, **changes: Any) -> Shot:
        """A copy with some private fields changed, each named without its underscore."""
        shot = copy(self)
        vars(shot).pop("_staged", None)
        vars(shot).update({f"_{name}": value for name, value in changes.items()})
        return shot

    def _add_segment(self, kind: str, frames: int, **fields: Any) -> Shot:
        segment = Segment(kind, checked_count(frames, "the duration"), **fields)
        return self._replace(segments=(*self._segments, segment))

    def _add_constraints(self, more: Constraints) -> Shot:
        # They hold joint indices, so no later reference may choose another rig.
        return self._replace(chosen_rig=self._rig, constraints=self._constraints + more)

    def _in_world(self, clip: Clip) -> Clip:
        """As `on_shots_rig`, but a clip of this rig at another spot keeps its world positions."""
        return space.rebased(clip, self.skeleton) or on_shots_rig(self, clip)


def on_shots_rig(shot: Shot, clip: Clip) -> Clip:
    """A clip retargeted to a shot's rig and floor, unless it is on that rig already."""
    if clip.skeleton.is_at(shot.skeleton):
        return clip
    moved = retarget_resting_fingers(clip, shot._rig)
    return moved.replace(root_positions=moved.root_positions + shot._floor * Y)


def staged(shot: Shot) -> StagedShot:
    """A shot's parts and all that follows from its directions, for the panel to read."""
    return shot._staged


def with_lengths(shot: Shot, lengths: Sequence[int]) -> Shot:
    """The shot with so many frames in each segment. Its constraints stay on their frames."""
    pairs = zip(shot._segments, lengths, strict=True)
    return shot._replace(segments=tuple(replace(segment, frames=n) for segment, n in pairs))


@dataclass(frozen=True)
class ShotSpec:
    """A finished `Shot` as plain fields, which engines read and adaptation rewrites."""

    rig: Clip | Skeleton
    fps: float
    segments: tuple[Segment, ...]
    constraints: Constraints = field(default_factory=Constraints)
    floor: float = 0.0
    start: StartPlacement | None = None
    redo: tuple[Clip, range] | None = None  # an earlier take, and its frames to generate again
    notes: tuple[Note, ...] = ()
    acting: Acting = field(default_factory=Acting)

    @classmethod
    def of(cls, shot: Shot) -> ShotSpec:
        """The shot's fields. Raises if its segments and constraints do not go together."""
        stage = shot._staged
        notes = stage.blocking.notes if stage.is_planned else ()
        spec = cls(
            shot._rig,
            shot.fps,
            shot._segments,
            stage.constraints,
            shot._floor,
            shot._start,
            shot._redo,
            notes,
            stage.acting,
        )
        return spec.noting(*(note for clip in spec.references for note in clip.notes))

    @property
    def skeleton(self) -> Skeleton:
        return self.rig if isinstance(self.rig, Skeleton) else self.rig.skeleton

    @cached_property
    def actor(self) -> Actor:
        return actor_of(self.rig)

    @property
    def frames(self) -> int:
        return sum(segment.frames for segment in self.segments)

    @property
    def references(self) -> list[Clip]:
        return [segment.reference for segment in self.segments if segment.reference]

    @property
    def has_text(self) -> bool:
        return any(segment.kind == "text" for segment in self.segments)

    def map_references(self, change: Callable[[Clip], Clip]) -> ShotSpec:
        """The shot with `change` applied to each segment's reference clip."""
        changed = (replace(s, reference=s.reference and change(s.reference)) for s in self.segments)
        return replace(self, segments=tuple(changed))

    def noting(self, *notes: Note) -> ShotSpec:
        """The shot with more notes, which its takes will carry."""
        return replace(self, notes=(*self.notes, *notes))


@lru_cache(maxsize=2)
def actor_of(rig: Clip | Skeleton) -> Actor:
    """A rig's actor. The last few are remembered, since a drag replans many times."""
    return Actor.of(rig if isinstance(rig, Clip) else Clip.at_rest(rig))


def _per_frame(values: ArrayLike, name: str, frames: int, width: int) -> Floats:
    """Values (frames, width), from those or from one row that holds on every frame."""
    with suppress(AnimaticaError):
        return np.tile(checked(values, name, (width,)), (frames, 1))
    return checked(values, name, (frames, width))


def _checked_prompt(prompt: object, required: bool = True) -> str:
    if not isinstance(prompt, str) or (required and not prompt.strip()):
        raise AnimaticaError("a prompt is some text, such as 'a person sits down'")
    return prompt.strip()


def _checked_frames(given: ArrayLike) -> Ints:
    """A constraint's frames (N,) as integers. Raises unless they are whole, rising and from 0."""
    frames = checked(given, "frames", (None,))
    rising = len(frames) and frames[0] >= 0 and (np.diff(frames) > 0).all() and frames[-1] < 1e9
    if not rising or (frames % 1).any():
        raise AnimaticaError("a constraint's frames are whole numbers that rise, from 0")
    return frames.astype(int)
