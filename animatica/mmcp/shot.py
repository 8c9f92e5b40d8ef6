"""A sequence to be made: its segments in order, and what the motion must do in the world."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..body.actor import Actor
from ..body.humanoid import Humanoid
from ..body.standard import SOMA30
from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..formats.options import positive
from ..limits import MAX_FRAMES
from ..motion import Clip, Skeleton, quat, rigid, space
from ..motion.arrays import Ints, checked
from ..motion.axes import GROUND, Y
from ..motion.clip import checked_rate
from ..retargeting import retarget
from ..retargeting.moving import body_of
from ..synthesis.directions import Directions, KeyPose, Pin, RootPath
from ..synthesis.starting import Start
from . import constraints
from .videos import Video


@dataclass(frozen=True)
class Segment:
    """`kind` is the protocol's type."""

    kind: str
    frames: int
    reference: Clip | None = None
    prompt: str = ""
    video: Video | None = None


class Shot:
    """Immutable: each method gives a new shot with one thing more.

    rig    what the takes are on: a skeleton, a clip on it, or a standard skeleton's name. By
           default the first reference's, else "soma30"
    fps    the rate of the takes, at which all frames count, from 0. By default the first
           reference's, else 30
    floor  the height that the character stands at

    Places are in a clip's space: Y up, metres.
    """

    def __init__(
        self, rig: Clip | Skeleton | str | None = None, fps: float | None = None, floor: float = 0.0
    ) -> None:
        self._body = None if rig is None else body_of(rig)
        self._fps = None if fps is None else checked_rate(fps)
        self._floor = float(checked(floor, "the floor", ()))
        self._segments: tuple[Segment, ...] = ()
        self._directions = Directions()
        self._start: Start | None = None
        self._held: tuple[Clip, range] | None = None

    @property
    def skeleton(self) -> Skeleton:
        body = self._rig
        return body if isinstance(body, Skeleton) else body.skeleton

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
        """Motion of a clip's kind, by default as long. `prompt` is for models that read text."""
        if not isinstance(clip, Clip):
            raise AnimaticaError(f"a reference is one Clip, not a {type(clip).__name__}")
        shot = self._with(body=self._body or clip, fps=self._fps or clip.fps)
        if frames is None:
            frames = round(((clip.duration_frames or len(clip)) - 1) * shot.fps / clip.fps) + 1
        return shot._then("motion_reference", frames, shot._onto_rig(clip), _text(prompt, False))

    def text(self, prompt: str, frames: int) -> Shot:
        return self._then("text", frames, prompt=_text(prompt, True))

    def unconditioned(self, frames: int) -> Shot:
        """Frames that the model fills as it sees fit."""
        return self._then("unconditioned", frames)

    def video(
        self,
        source: str | Path,
        frames: int,
        start_s: float | None = None,
        end_s: float | None = None,
        fps: float | None = None,
    ) -> Shot:
        """Motion of the kind that a video shows, from a file or an https URL."""
        return self._then("video_reference", frames, video=Video(source, start_s, end_s, fps))

    def pose(self, prompt: str) -> Shot:
        """A single frame from text. It is the shot's only segment."""
        return self._then("pose", 1, prompt=_text(prompt, True))

    def start(self, at: Clip | ArrayLike, heading: float = 0.0) -> Shot:
        """Start where a clip starts, facing as it does, or over a place (3,) with a heading."""
        if isinstance(at, Clip):
            start = Start.of(self._in_the_world(at), _actor(self._rig))
            return self._with(body=self._rig, start=start)
        facing = float(checked(heading, "the heading", ()))
        return self._with(start=Start(checked(at, "the start", (3,)) * GROUND, facing))

    def key_pose(self, frame: int, clip: Clip, placed: bool = True) -> Shot:
        """Pass through a clip's first pose; unless `placed`, wherever the body is by then."""
        pose = rigid.without_translations(self._in_the_world(clip[:1]))
        joints = np.arange(0 if placed else 1, len(pose.skeleton))
        root = pose.root_positions[0] if placed else None
        rotations, limbs = pose.rotations[0].copy(), list(pose.skeleton.children[0])
        if not placed:  # the root's rotation would fix a heading, so its children take its tilt
            tilt = quat.mul(quat.about(Y, -quat.twist(rotations[0], Y)), rotations[0])
            rotations[limbs] = quat.mul(tilt, rotations[limbs])
        key = KeyPose(int(_frames([frame])[0]), joints, rotations[joints], root)
        return self._directed(Directions(poses=(key,)))

    def path(self, frames: ArrayLike, places: ArrayLike, headings: ArrayLike | None = None) -> Shot:
        """Be over these places (N, 3) on these frames. A heading of 0 faces +Z, and pi/2 +X."""
        at = _frames(frames)
        facing = None if headings is None else checked(headings, "headings", (len(at),))
        path = RootPath(at, checked(places, "places", (len(at), 3)), facing)
        return self._directed(Directions(paths=(path,)))

    def pin(self, joint: str, frames: ArrayLike, places: ArrayLike) -> Shot:
        """Hold a joint, given by its name or its role, at one place (3,) or at one a frame."""
        at, index = _frames(frames), self.skeleton.index(self._joint(joint))
        if np.ndim(places) == 1:
            places = np.tile(np.asarray(places), (len(at), 1))
        pin = Pin(index, at, checked(places, "places", (len(at), 3)))
        return self._directed(Directions(pins=(pin,)))

    def ground(self, points: ArrayLike) -> Shot:
        """Walk on the surface that these points (N, 3) lie on."""
        return self._directed(Directions(ground=checked(points, "the ground", (None, 3))))

    def constraint(self, entry: js.Json) -> Shot:
        """Any constraint in the protocol's own form."""
        if isinstance(entry.get("joint"), str):
            entry = entry | {"joint": self._joint(entry["joint"])}
        return self._directed(constraints.parse([entry], self.skeleton, MAX_FRAMES))

    def redo(self, take: Clip, segment: int) -> Shot:
        """Make one segment, counted from 0, anew. All other frames stay those of the `take`."""
        if len(take) != self.frames:
            raise AnimaticaError(
                f"the take has {len(take)} frames and the shot {self.frames}; send all of it again"
            )
        frames = self.frames_of(segment)
        take, shot = rigid.without_translations(self._in_the_world(take)), self
        for frame in (frames.start - 1, frames.stop):
            shot = shot.key_pose(frame, take[frame:]) if 0 <= frame < len(take) else shot
        return shot.start(take)._with(held=(take, frames))

    def frames_of(self, segment: int) -> range:
        number = js.whole(segment, "the segment", len(self._segments))
        begin = sum(earlier.frames for earlier in self._segments[:number])
        return range(begin, begin + self._segments[number].frames)

    def _joint(self, given: str) -> str:
        person = None if given in self.skeleton.names else Humanoid.find(self._rig)
        return person.role_names.get(given, given) if person else given

    @property
    def _rig(self) -> Clip | Skeleton:
        return self._body or SOMA30

    def _with(self, **changes: Any) -> Shot:
        shot = copy(self)
        vars(shot).update({f"_{name}": value for name, value in changes.items()})
        return shot

    def _then(self, kind: str, frames: int, *given: Any, **named: Any) -> Shot:
        segment = Segment(kind, positive(frames, "the duration"), *given, **named)
        return self._with(segments=(*self._segments, segment))

    def _directed(self, more: Directions) -> Shot:
        return self._with(body=self._rig, directions=self._directions + more)

    def _onto_rig(self, clip: Clip) -> Clip:
        if clip.skeleton.is_at(self.skeleton):
            return clip
        moved = retarget(clip, self._rig)
        return moved.replace(root_positions=moved.root_positions + self._floor * Y)

    def _in_the_world(self, clip: Clip) -> Clip:
        """A clip of this very rig stays where it is, though the rig stood elsewhere for it."""
        return space.rebased(clip, self.skeleton) or self._onto_rig(clip)


@dataclass(frozen=True)
class Script:
    """What a shot holds, open to change as it is fitted to a model."""

    body: Clip | Skeleton
    fps: float
    floor: float
    segments: tuple[Segment, ...]
    directions: Directions
    start: Start | None
    held: tuple[Clip, range] | None  # a take, and its only frames that may change
    notes: tuple[str, ...]

    @classmethod
    def of(cls, shot: Shot) -> Script:
        kinds = [segment.kind for segment in shot._segments]
        if not kinds:
            raise AnimaticaError("the shot has no segment; add one")
        if "pose" in kinds and len(kinds) > 1:
            raise AnimaticaError("a pose from text stands alone; make it a shot of its own")
        if (last := shot._directions.last_frame) >= shot.frames:
            raise AnimaticaError(
                f"a constraint is on frame {last}, but the shot has frames 0 to {shot.frames - 1}"
            )
        notes = [n for part in shot._segments if part.reference for n in part.reference.notes]
        parts = shot._floor, shot._segments, shot._directions, shot._start, shot._held
        return cls(shot._rig, shot.fps, *parts, tuple(notes))

    @property
    def skeleton(self) -> Skeleton:
        return self.body if isinstance(self.body, Skeleton) else self.body.skeleton

    @cached_property
    def actor(self) -> Actor:
        return _actor(self.body)

    @property
    def frames(self) -> int:
        return sum(segment.frames for segment in self.segments)

    @property
    def references(self) -> list[Clip]:
        return [segment.reference for segment in self.segments if segment.reference]

    def noting(self, *notes: str) -> Script:
        return replace(self, notes=(*self.notes, *notes))


def _actor(body: Clip | Skeleton) -> Actor:
    return Actor.of(body if isinstance(body, Clip) else Clip.at_rest(body))


def _text(prompt: object, required: bool) -> str:
    if not isinstance(prompt, str) or (required and not prompt.strip()):
        raise AnimaticaError("a prompt is some text, such as 'a person sits down'")
    return prompt.strip()


def _frames(given: ArrayLike) -> Ints:
    frames = checked(given, "frames", (None,))
    rising = len(frames) and frames[0] >= 0 and (np.diff(frames) > 0).all() and frames[-1] < 1e9
    if not rising or (frames % 1).any():
        raise AnimaticaError("a constraint's frames are whole numbers that rise, from 0")
    return frames.astype(int)
