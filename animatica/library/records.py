"""What the index holds of each clip, and how a clip that has been read becomes that."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..motion import Clip
from ..motion.arrays import length
from ..progress import Progress
from .analysis.measures import Measures
from .analysis.preparation import prepare
from .analysis.segmentation import find_spans
from .arrays import write_arrays
from .body import FPS
from .spans import Span
from .states import State


@dataclass(frozen=True, eq=False)
class ClipRecord:
    """One indexed clip, as a row of the table `clips`.

    action     its name in a file of several takes, and empty in a file of one
    own_name   what the file calls the take, which may say more than the file's name
    performer  the same for clips of one skeleton, which join better than others
    frames     of its motion in the library, where a short cycle of `period` frames is repeated
    arrays     the name of its file in the folder `clips`
    spans_json its spans. They are parsed on use, so that a large library opens quickly
    """

    action: str
    own_name: str
    performer: str
    source_frames: int
    source_fps: float
    frames: int
    period: int | None
    arrays: str
    spans_json: str

    @cached_property
    def spans(self) -> list[Span]:
        return [_parse_span(fields) for fields in json.loads(self.spans_json)]

    @property
    def take_name(self) -> str:
        """The name by which a table of labels can give it as an `action`."""
        return self.action or self.own_name

    @property
    def own_frames(self) -> int:
        """Its frames in the library, without a cycle's repeats."""
        return self.period + 1 if self.period else self.frames

    def source_range(self, start: int, stop: int) -> tuple[int, int]:
        """The first and last frame in the user's file, from 0, of frames `start` up to `stop`."""
        last = self.source_frames - 1
        if self.period:
            start, stop = start % self.period, start % self.period + stop - start
            if stop > self.period + 1:
                return 0, last
        step = self.source_fps / FPS
        return min(round(start * step), last), min(round((stop - 1) * step), last)


def index_clip(clip: Clip, action: str, arrays: Path, progress: Progress) -> ClipRecord:
    """Clean and measure a clip, write its arrays to the file `arrays`, and return its record."""
    prepared = prepare(clip, progress)
    measures = Measures(prepared.clip)
    spans = json.dumps([asdict(span) for span in find_spans(measures, prepared.period)])
    write_arrays(arrays, prepared.clip, measures.features)
    millimetres = np.rint(length(clip.skeleton.offsets[1:]) * 1000).astype(int)
    performer = hashlib.sha256(str(millimetres.tolist()).encode()).hexdigest()[:8]
    return ClipRecord(
        action=action,
        own_name=clip.name,
        performer=performer,
        source_frames=len(clip),
        source_fps=clip.fps,
        frames=len(prepared.clip),
        period=prepared.period,
        arrays=arrays.name,
        spans_json=spans,
    )


def _parse_span(fields: dict) -> Span:
    """The span that `asdict` and JSON made these fields from."""
    before, after, loop = fields.pop("before"), fields.pop("after"), fields.pop("loop")
    return Span(**fields, before=State(**before), after=State(**after), loop=loop and tuple(loop))
