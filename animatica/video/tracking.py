"""Follows people from frame to frame, and knows them again after they cross or are lost."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from PIL import Image

from ..motion.arrays import Floats, length
from . import landmarks as lm
from .blazepose import BlazePose, Crop, Sighting

_SEARCH_EVERY = {True: 0.25, False: 2.0}  # seconds, by whether someone is missing
_COAST = 0.5  # seconds for which a lost person is looked for where they were heading
_BYSTANDER = 0.6  # of the largest person's size
_GHOST = 0.3  # seconds
_STRANGER = 3.0  # the cost above which a sighting is of someone else
_SURE = 0.4  # the share of limb joints that a new person must show
_MOST = 2


@dataclass(eq=False)
class Track:
    """One person's sightings by frame number, and where they were last."""

    time: float
    crop: Crop
    colours: Floats
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    rows: dict[int, Floats] = field(default_factory=dict)  # each (33, 6): pixel, point, visible
    prominence: float = 0.0

    def expected(self, time: float) -> Crop:
        return Crop(self.crop.centre + self.velocity * min(time - self.time, _COAST), self.crop.up)

    def cost(self, sighting: Sighting, time: float) -> float:
        """About 1 for each way in which the sighting is plainly unlike this person."""
        found, away = sighting.next_crop, time - self.time
        moved = length(found.centre - self.expected(time).centre) / self.crop.side
        grown = abs(np.log(found.side / self.crop.side))
        unlike = np.abs(sighting.colours - self.colours).mean() / (0.15 if away < _COAST else 0.07)
        return float(moved / (0.2 + away) + grown / (0.5 + 0.2 * min(away, 2)) + unlike)

    def add(self, number: int, time: float, sighting: Sighting) -> None:
        if (away := time - self.time) > 0:
            moved = (sighting.next_crop.centre - self.crop.centre) / away
            self.velocity += min(away / 0.2, 1) * (moved * (away < _COAST) - self.velocity)
        share = max(min(away, 0.1), 1 / (len(self.rows) + 1))
        self.colours = self.colours + share * (sighting.colours - self.colours)
        self.time, self.crop = time, sighting.next_crop
        self.rows[number] = np.column_stack(
            [sighting.pixels, sighting.points, sighting.visible]
        ).astype(np.float32)
        self.prominence += self.crop.side**2 * _sureness(sighting)


class Tracker:
    """If only one person is `wanted`, nobody much smaller than the largest is followed."""

    def __init__(self, model: BlazePose, wanted: int) -> None:
        self._model, self._wanted = model, wanted
        self._tracks: list[Track] = []
        self._searched, self._number = -np.inf, 0

    def see(self, time: float, picture: Image.Image) -> list[Crop]:
        """Take the next frame. Returns where people are in it."""
        recent = [track for track in self._tracks if time - track.time < _COAST]
        recent.sort(key=lambda track: -track.crop.side)
        sightings: list[Sighting] = []
        for track in recent[:_MOST]:
            if track is recent[0] or not self._is_small(track.crop, recent[0].crop.side):
                self._look(picture, track.expected(time), sightings)
        missing = len(sightings) < self._wanted
        if time - self._searched >= _SEARCH_EVERY[missing]:
            self._searched = time
            self._search(picture, sightings, missing)
        self._assign(time, sightings)
        self._number += 1
        return [sighting.next_crop for sighting in sightings]

    def people(self, fps: float) -> list[Track]:
        """The most prominent first."""
        least = max(min(_GHOST * fps, self._number / 2), 2)
        lasting = [track for track in self._tracks if len(track.rows) >= least]
        return sorted(lasting, key=lambda track: -track.prominence)[:_MOST]

    def _is_small(self, crop: Crop, largest: float) -> bool:
        return self._wanted == 1 and crop.side < _BYSTANDER * largest

    def _look(self, picture: Image.Image, crop: Crop, sightings: list[Sighting]) -> None:
        """Every other frame is mirrored, so that the model's one-sidedness can be averaged out."""
        found = self._model.sight(picture, crop, mirrored=self._number % 2 == 1)
        if found and found.next_crop.side > 24 and not any(_same(found, s) for s in sightings):
            sightings.append(found)

    def _search(self, picture: Image.Image, sightings: list[Sighting], closely: bool) -> None:
        found = [
            detection
            for tile in _tiles(*picture.size, closely)
            for detection in self._model.detect(picture, tile)
        ]
        tried = [sighting.next_crop for sighting in sightings]
        for _, crop in sorted(found, key=lambda detection: -detection[0]):
            sides = sorted(sighting.next_crop.side for sighting in sightings)
            unwanted = len(sides) >= _MOST and crop.side < 1.3 * sides[-_MOST]
            if unwanted or self._is_small(crop, max(sides, default=0)) or len(tried) > 8:
                continue
            if all(length(crop.centre - o.centre) > 0.2 * max(crop.side, o.side) for o in tried):
                tried.append(crop)
                if first := self._first_sight(picture, crop):
                    self._look(picture, first.next_crop, sightings)

    def _first_sight(self, picture: Image.Image, crop: Crop) -> Sighting | None:
        """A detection's crop is rough, and the landmarks' own is better. It may be upside down."""
        upright = Crop(crop.centre, np.array([0, -crop.side / 2]))
        crops = [crop, upright] if crop.up[1] > -crop.side / 3 else [crop]
        found = filter(None, (self._model.sight(picture, each) for each in crops))
        best = max(found, key=_sureness, default=None)
        return best if best and _sureness(best) > _SURE else None

    def _assign(self, time: float, sightings: list[Sighting]) -> None:
        self._tracks = [t for t in self._tracks if len(t.rows) > 2 or time - t.time < _COAST]
        pairs = [(t.cost(s, time), t, s) for t, s in product(self._tracks, sightings)]
        left = list(sightings)
        for cost, track, sighting in sorted(pairs, key=lambda pair: pair[0]):
            if cost < _STRANGER and sighting in left and self._number not in track.rows:
                track.add(self._number, time, sighting)
                left.remove(sighting)
        for sighting in left:
            self._tracks.append(Track(time, sighting.next_crop, sighting.colours))
            self._tracks[-1].add(self._number, time, sighting)


def _sureness(sighting: Sighting) -> float:
    return float(sighting.visible[lm.LIMBS].mean())


def _same(a: Sighting, b: Sighting) -> bool:
    apart = min(length(a.pixels - b.pixels[o])[lm.LIMBS].mean() for o in (..., lm.MIRRORED))
    return bool(apart < 0.07 * max(a.next_crop.side, b.next_crop.side))


def _tiles(width: int, height: int, closely: bool) -> list[Crop]:
    """The whole picture, then smaller squares that overlap: the detector misses small people."""
    short, tiles = min(width, height), []
    for side in dict.fromkeys((max(width, height), short, *[short / 2] * closely)):
        centres = (
            np.linspace(side / 2, size - side / 2, int(np.ceil((size / side - 1) / 0.6)) + 1)
            if size > side
            else [size / 2]
            for size in (width, height)
        )
        tiles += [Crop(np.array(centre), np.array([0, -side / 2])) for centre in product(*centres)]
    return tiles
