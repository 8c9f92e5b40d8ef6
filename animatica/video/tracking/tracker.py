"""Follows people through a video, and knows them again after they cross or are lost.

Each person's landmarks are sought where the last frame predicts them, and the detector runs only
now and then. Poses are matched to people greedily, by position, size and clothes.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from PIL import Image

from ...errors import AnimaticaError
from ...motion.arrays import Floats, Ints, length
from ...motion.filters import gaussian_filter
from ...motion.resample import bracket, values_at
from ...progress import Progress
from .. import landmarks as lm
from ..landmarks import PersonLandmarks, PoseEstimate
from .blazepose import BlazePose, Crop, FramePose
from .camera_pan import PanTracker
from .footage import Footage

_MAX_PEOPLE = 2
_PAN_INTERVAL = 0.25  # seconds between measurements of the camera's pan
_DETECT_INTERVAL = 2.0  # seconds between runs of the detector
_DETECT_INTERVAL_WHEN_MISSING = 0.25  # the same, while someone who is wanted is not found
_COAST_TIME = 0.5  # seconds for which a lost person is looked for where they were heading
_MIN_TRACK_TIME = 0.3  # seconds: a shorter track is taken for a false detection
_BYSTANDER_SIZE = 0.6  # of the largest person's size: anyone smaller is a bystander
_MIN_CROP = 24  # pixels: a smaller person is ignored
_MAX_MATCH_COST = 3.0  # a pose that costs more belongs to someone else
_MIN_CONFIDENCE = 0.4  # that the pose of a newly detected person must have
_MAX_CANDIDATES = 8  # places that one run of the detector may try
_SAME_POSE = 0.07  # of the crop's side: two poses whose joints are nearer are one person


def estimate_poses(
    footage: Footage, model: BlazePose, people: int, progress: Progress
) -> PoseEstimate:
    """Track the landmarks of the one or two `people` who are wanted, and the camera's pan."""
    fps, seconds = footage.timing()
    tracker, pan_tracker = _Tracker(model, people), PanTracker()
    times: list[float] = []
    pan_times: list[float] = []
    pans = []
    for time, picture in footage.frames():
        progress.report(0.9 * min(time / seconds, 1) if seconds else 0.0, "Finding the pose")
        crops = tracker.update(time, picture)
        times.append(time)
        if not pan_times or time - pan_times[-1] > _PAN_INTERVAL - 1e-3:
            pan_times.append(time)
            pans.append(pan_tracker.update(picture, crops))
    if len(times) < 3:
        raise AnimaticaError("it has under 3 frames that can be decoded")
    if times[-1] < seconds - max(0.5, 3 / fps):
        raise AnimaticaError(
            f"it is cut short at {times[-1]:.1f} s of {seconds:.1f}; give that end"
        )
    if not (tracks := tracker.best_tracks(fps)):
        raise AnimaticaError("no person was found in it; the head and the body must be in view")
    even_times = np.arange(round(times[-1] * fps) + 1) / fps
    found = tuple(track.resampled(np.array(times), even_times) for track in tracks)
    pan = values_at(np.array(pan_times), np.array(pans), even_times)
    return PoseEstimate(found, fps, np.array(picture.size, float), pan)


@dataclass(eq=False)
class _PersonTrack:
    """One person's landmarks by frame number, and when and where they were last found."""

    time: float
    crop: Crop
    colours: Floats
    velocity: Floats = field(default_factory=lambda: np.zeros(2))  # pixels a second
    rows: dict[int, Floats] = field(default_factory=dict)  # as in `PersonLandmarks.rows`
    prominence: float = 0.0  # area in the picture times confidence, summed over the frames

    def predicted_crop(self, time: float) -> Crop:
        """Where the person is at that time, if they keep their velocity for a short while."""
        travel = self.velocity * min(time - self.time, _COAST_TIME)
        return Crop(self.crop.centre + travel, self.crop.up)

    def match_cost(self, pose: FramePose, time: float) -> float:
        """How unlike this person a pose is: about 1 each for a wrong position, size and colour."""
        crop, elapsed = pose.next_crop, time - self.time
        moved = length(crop.centre - self.predicted_crop(time).centre) / self.crop.side
        grown = abs(np.log(crop.side / self.crop.side))
        recoloured = np.abs(pose.colours - self.colours).mean()
        # The longer someone has been lost, the less position and size count, and the more colour.
        return float(
            moved / (0.2 + elapsed)
            + grown / (0.5 + 0.2 * min(elapsed, 2))
            + recoloured / (0.15 if elapsed < _COAST_TIME else 0.07)
        )

    def add(self, frame: int, time: float, pose: FramePose) -> None:
        """Record a pose, and update the running means of velocity and colours."""
        elapsed = time - self.time
        if elapsed > 0:
            moved = pose.next_crop.centre - self.crop.centre
            velocity = moved / elapsed if elapsed < _COAST_TIME else np.zeros(2)
            self.velocity += min(elapsed / 0.2, 1) * (velocity - self.velocity)
        weight = max(min(elapsed, 0.1), 1 / (len(self.rows) + 1))
        self.colours = self.colours + weight * (pose.colours - self.colours)
        self.time, self.crop = time, pose.next_crop
        row = np.column_stack([pose.pixels, pose.positions, pose.visibility])
        self.rows[frame] = row.astype(np.float32)
        self.prominence += self.crop.side**2 * pose.confidence

    def resampled(self, frame_times: Floats, times: Floats) -> PersonLandmarks:
        """The landmarks interpolated at `times`, given the time of every frame of the video."""
        frames = np.array(list(self.rows))
        rows = _without_mirror_bias(np.array(list(self.rows.values()), float), frames)
        before, after, fraction = bracket(frame_times, times)
        detected = np.isin(np.where(fraction < 0.5, before, after), frames)
        return PersonLandmarks.from_rows(values_at(frame_times[frames], rows, times), detected)


class _Tracker:
    """Keeps a track for each person. If only one is `wanted`, bystanders are not followed."""

    def __init__(self, model: BlazePose, wanted: int) -> None:
        self._model, self._wanted = model, wanted
        self._tracks: list[_PersonTrack] = []
        self._last_detection, self._frame = -np.inf, 0

    def update(self, time: float, picture: Image.Image) -> list[Crop]:
        """Take the next frame. Returns where people are in it."""
        recent = [track for track in self._tracks if time - track.time < _COAST_TIME]
        recent.sort(key=lambda track: -track.crop.side)
        poses: list[FramePose] = []
        for track in recent[:_MAX_PEOPLE]:
            if not self._is_bystander(track.crop, recent[0].crop.side):
                self._add_pose_in(picture, track.predicted_crop(time), poses)
        missing = len(poses) < self._wanted
        interval = _DETECT_INTERVAL_WHEN_MISSING if missing else _DETECT_INTERVAL
        if time - self._last_detection >= interval:
            self._last_detection = time
            long_side, short_side = max(picture.size), min(picture.size)
            self._add_detected_poses(picture, poses, [long_side, short_side])
            if len(poses) < self._wanted:  # the detector misses people who are small in its tile
                self._add_detected_poses(picture, poses, [short_side / 2])
        self._assign(time, poses)
        self._frame += 1
        return [pose.next_crop for pose in poses]

    def best_tracks(self, fps: float) -> list[_PersonTrack]:
        """Up to two tracks that last long enough to be people, the most prominent first."""
        min_frames = max(min(_MIN_TRACK_TIME * fps, self._frame / 2), 2)
        lasting = [track for track in self._tracks if len(track.rows) >= min_frames]
        return sorted(lasting, key=lambda track: -track.prominence)[:_MAX_PEOPLE]

    def _is_bystander(self, crop: Crop, largest_side: float) -> bool:
        return self._wanted == 1 and crop.side < _BYSTANDER_SIZE * largest_side

    def _add_pose_in(self, picture: Image.Image, crop: Crop, poses: list[FramePose]) -> None:
        """Append the pose in the crop to `poses`, unless it is tiny or is there already."""
        # Odd frames are mirrored, so that the model's bias to one side can be averaged out.
        pose = self._model.find_pose(picture, crop, mirrored=self._frame % 2 == 1)
        if pose is None or pose.next_crop.side <= _MIN_CROP:
            return
        if not any(_is_same_person(pose, other) for other in poses):
            poses.append(pose)

    def _add_detected_poses(
        self, picture: Image.Image, poses: list[FramePose], tile_sides: list[float]
    ) -> None:
        """Run the detector on tiles of these sizes, and append new people's poses to `poses`."""
        detections = [
            detection
            for tile in _tiles(*picture.size, tile_sides)
            for detection in self._model.detect(picture, tile)
        ]
        tried = [pose.next_crop for pose in poses]
        for _, crop in sorted(detections, key=lambda detection: -detection[0]):
            if len(tried) > _MAX_CANDIDATES:
                break
            sides = sorted(pose.next_crop.side for pose in poses)
            # Once there are two people, a newcomer must be clearly larger than one of them.
            outranked = len(sides) >= _MAX_PEOPLE and crop.side < 1.3 * sides[-_MAX_PEOPLE]
            if outranked or self._is_bystander(crop, max(sides, default=0)):
                continue
            if not any(_is_same_place(crop, other) for other in tried):
                tried.append(crop)
                if refined := self._refined_crop(picture, crop):
                    self._add_pose_in(picture, refined, poses)

    def _refined_crop(self, picture: Image.Image, crop: Crop) -> Crop | None:
        """The landmark network's better crop for a detection, or None if it finds nobody."""
        crops = [crop]
        if crop.up[1] > -crop.side / 3:  # the detector may have the person tilted or upside down
            crops.append(Crop.upright(crop.centre, crop.side))
        poses = filter(None, (self._model.find_pose(picture, each) for each in crops))
        best = max(poses, key=lambda pose: pose.confidence, default=None)
        return best.next_crop if best and best.confidence > _MIN_CONFIDENCE else None

    def _assign(self, time: float, poses: list[FramePose]) -> None:
        """Add each pose to the free track that it matches best, or start a new track with it."""
        self._tracks = [t for t in self._tracks if len(t.rows) > 2 or time - t.time < _COAST_TIME]
        matches = [(t.match_cost(pose, time), t, pose) for t, pose in product(self._tracks, poses)]
        unmatched = list(poses)
        for cost, track, pose in sorted(matches, key=lambda match: match[0]):
            if cost < _MAX_MATCH_COST and pose in unmatched and self._frame not in track.rows:
                track.add(self._frame, time, pose)
                unmatched.remove(pose)
        for pose in unmatched:
            self._tracks.append(_PersonTrack(time, pose.next_crop, pose.colours))
            self._tracks[-1].add(self._frame, time, pose)


def _without_mirror_bias(rows: Floats, frames: Ints) -> Floats:
    """Landmarks (N, 33, 6) without the zigzag that comes of mirroring the odd `frames` (N,)."""
    if len(rows) < 3:
        return rows
    signs = np.where(frames % 2, -1.0, 1.0)[:, None, None]
    zigzag = (rows[1:-1] - (rows[:-2] + rows[2:]) / 2) / 2
    consecutive = (frames[2:] - frames[:-2] == 2)[:, None, None]
    bias = np.pad(np.where(consecutive, zigzag * signs[1:-1], 0), ((1, 1), (0, 0), (0, 0)), "edge")
    return rows - gaussian_filter(bias, 0.7) * signs


def _is_same_place(a: Crop, b: Crop) -> bool:
    return bool(length(a.centre - b.centre) <= 0.2 * max(a.side, b.side))


def _is_same_person(a: FramePose, b: FramePose) -> bool:
    """Whether two poses' limb joints coincide, as they are or with left and right swapped."""
    gap = min(length(a.pixels - p)[lm.LIMBS].mean() for p in (b.pixels, b.pixels[lm.MIRRORED]))
    return bool(gap < _SAME_POSE * max(a.next_crop.side, b.next_crop.side))


def _tiles(width: int, height: int, sides: list[float]) -> list[Crop]:
    """Overlapping square crops that cover a picture, once for each of the sides."""
    return [
        Crop.upright(np.array(centre), side)
        for side in dict.fromkeys(sides)
        for centre in product(_tile_centres(width, side), _tile_centres(height, side))
    ]


def _tile_centres(extent: int, side: float) -> Floats:
    """The centres, along one axis, of tiles that cover `extent` pixels and overlap by 40%."""
    if extent <= side:
        return np.array([extent / 2])
    return np.linspace(side / 2, extent - side / 2, int(np.ceil((extent / side - 1) / 0.6)) + 1)
