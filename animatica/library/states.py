"""The words in which motion is described: states that a body stays in, and kinds of span.

Measuring a clip and reading a sentence both end in these, which is how the two are compared.
"""

from dataclasses import dataclass

STAND, CROUCH, KNEEL, SIT, ALL_FOURS, LIE = "stand", "crouch", "kneel", "sit", "all fours", "lie"
WALK, RUN, CROUCH_WALK, CRAWL = "walk", "run", "crouch walk", "crawl"
POSTURES = (STAND, CROUCH, KNEEL, SIT, ALL_FOURS, LIE)
# The posture that each gait has, and that the body is left in when it stops.
GAITS = {WALK: STAND, RUN: STAND, CROUCH_WALK: CROUCH, CRAWL: ALL_FOURS}

FORWARD, BACKWARD, LEFT, RIGHT = "forward", "backward", "left", "right"
SIDES = (LEFT, RIGHT)
_OTHER_SIDE = {LEFT: RIGHT, RIGHT: LEFT}

# The kinds of span. In a steady one, the body stays in one state.
STEADY, CHANGE, TURN = "steady", "change", "turn"
STEP = "step"  # a few steps from one spot to another, such as a side step
JUMP, KICK, PUNCH, WAVE, BEND, TUMBLE = "jump", "kick", "punch", "wave", "bend", "tumble"
EVENTS = (JUMP, KICK, PUNCH, WAVE, BEND, TUMBLE)  # brief moves that can be seen in the motion
ACTION = "action"  # whatever the clip's label says that it shows


@dataclass(frozen=True)
class State:
    """A posture, or a gait with its direction of travel relative to where the body faces."""

    name: str
    direction: str = ""

    def __str__(self) -> str:
        return self.name if self.direction in ("", FORWARD) else f"{self.name} {self.direction}"

    @property
    def travels(self) -> bool:
        return self.name in GAITS

    @property
    def posture(self) -> str:
        return GAITS.get(self.name, self.name)

    def mirrored(self) -> "State":
        return State(self.name, other_side(self.direction))


STANDING = State(STAND)


def other_side(side: str) -> str:
    """Right for left, and left for right. Any other word stays."""
    return _OTHER_SIDE.get(side, side)
