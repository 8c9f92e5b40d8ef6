"""A shot: the segments of motion to generate, in order, and the constraints that they must meet."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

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
from ..motion.arrays import GROUND, Ints, Y, checked
from ..motion.clip import checked_rate
from ..notes import Note
from ..retargeting.pipeline import resolve_target, retarget_resting_fingers
from ..synthesis.constraints import Constraints, KeyPose, Pin, RootPath
from ..synthesis.trajectory import StartPlacement
from ..words import several
from .constraints import parse_constraints

MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".webm": "video/webm",
}
_MAX_URL_LENGTH = 4096  # characters


@dataclass(frozen=True)
class Video:
    """A video file or a public https URL, and its trim. `fps` overrules the file's own rate."""

    source: str | Path
    start_s: float | None = None
    end_s: float | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.source, str) and "://" in self.source:
            _check_video_url(self.source)
        else:
            object.__setattr__(self, "source", Path(self.source))
            if Path(self.source).suffix.lower() not in MEDIA_TYPES:
                kinds = several(list(MEDIA_TYPES), 4)
                raise AnimaticaError(f"{self.source}: a video to send is one of {kinds}")
        start = 0.0 if self.start_s is None else js.as_number(self.start_s, "start_s")
        if start < 0 or (self.end_s is not None and js.as_number(self.end_s, "end_s") <= start):
            raise AnimaticaError("a video's start must be 0 or later, and before its end")
        if self.fps is not None:
            checked_rate(self.fps)


@dataclass(frozen=True)
class Segment:
    """A run of frames from one source. `kind` is the protocol's segment type, such as "text"."""

    kind: str
    frames: int
    reference: Clip | None = None
    prompt: str = ""
    video: Video | None = None
    seed: int | None = None  # overrules the request's seed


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
        clip, prompt = shot._retargeted(clip), _checked_prompt(prompt, required=False)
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
            start = StartPlacement.of(self._in_world(at), _actor_of(self._rig))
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
        if np.ndim(places) == 1:
            places = np.tile(np.asarray(places), (len(keys), 1))
        pin = Pin(index, keys, checked(places, "places", (len(keys), 3)))
        return self._add_constraints(Constraints(pins=(pin,)))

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

    def _joint_name(self, name_or_role: str) -> str:
        person = None if name_or_role in self.skeleton.names else Humanoid.find(self._rig)
        return person.role_names.get(name_or_role, name_or_role) if person else name_or_role

    @property
    def _rig(self) -> Clip | Skeleton:
        return self._chosen_rig or SOMA30

    def _replace(self, **changes: Any) -> Shot:
        """A copy with some private fields changed, each named without its underscore."""
        shot = copy(self)
        vars(shot).update({f"_{name}": value for name, value in changes.items()})
        return shot

    def _add_segment(self, kind: str, frames: int, **fields: Any) -> Shot:
        segment = Segment(kind, checked_count(frames, "the duration"), **fields)
        return self._replace(segments=(*self._segments, segment))

    def _add_constraints(self, more: Constraints) -> Shot:
        # They hold joint indices, so no later reference may choose another rig.
        return self._replace(chosen_rig=self._rig, constraints=self._constraints + more)

    def _retargeted(self, clip: Clip) -> Clip:
        """The clip on the shot's rig and floor, unless it is on that rig already."""
        if clip.skeleton.is_at(self.skeleton):
            return clip
        moved = retarget_resting_fingers(clip, self._rig)
        return moved.replace(root_positions=moved.root_positions + self._floor * Y)

    def _in_world(self, clip: Clip) -> Clip:
        """As `_retargeted`, but a clip of this rig at another spot keeps its world positions."""
        return space.rebased(clip, self.skeleton) or self._retargeted(clip)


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

    @classmethod
    def of(cls, shot: Shot) -> ShotSpec:
        """The shot's fields. Raises if its segments and constraints do not go together."""
        segments = shot._segments
        if not segments:
            raise AnimaticaError("the shot has no segment; add one")
        if len(segments) > 1 and any(segment.kind == "pose" for segment in segments):
            raise AnimaticaError("a pose from text stands alone; make it a shot of its own")
        if (last := shot._constraints.last_frame) >= shot.frames:
            raise AnimaticaError(
                f"a constraint is on frame {last}, but the shot has frames 0 to {shot.frames - 1}"
            )
        spec = cls(
            shot._rig, shot.fps, segments, shot._constraints, shot._floor, shot._start, shot._redo
        )
        return spec.noting(*(note for clip in spec.references for note in clip.notes))

    @property
    def skeleton(self) -> Skeleton:
        return self.rig if isinstance(self.rig, Skeleton) else self.rig.skeleton

    @cached_property
    def actor(self) -> Actor:
        return _actor_of(self.rig)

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


def _actor_of(rig: Clip | Skeleton) -> Actor:
    return Actor.of(rig if isinstance(rig, Clip) else Clip.at_rest(rig))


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


def _check_video_url(url: str) -> None:
    """Refuse a URL that a server would not fetch: not https, with a password, or not public."""
    try:
        parts = urlsplit(url)
        host, is_https = parts.hostname or "", parts.scheme == "https" and parts.port != 0
    except ValueError:
        host, is_https = "", False
    if not (is_https and host and url.isprintable()) or len(url) > _MAX_URL_LENGTH or " " in url:
        raise AnimaticaError(
            f"a video's URL is https, has no spaces, and is {_MAX_URL_LENGTH} characters at most"
        )
    if "@" in parts.netloc:
        raise AnimaticaError("a video's URL takes no user name or password; use a signed URL")
    is_private = host.rstrip(".").rpartition(".")[2] in ("localhost", "local")
    with suppress(ValueError):
        is_private = not ipaddress.ip_address(host).is_global
    if is_private:
        raise AnimaticaError(f"servers fetch only public URLs, and {host} is none; give the file")
