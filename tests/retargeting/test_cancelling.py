"""A cancelled job's retargeting stops, so that its thread does not run on."""

import pytest

from animatica import Cancelled, Progress, retarget
from animatica.synthesis import example_walk


@pytest.mark.parametrize("target", ["soma30", "g1"])
def test_a_cancelled_progress_stops_retargeting(target):
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        retarget(example_walk(30, 1), target, progress=progress)
