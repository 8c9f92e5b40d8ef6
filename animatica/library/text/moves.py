"""The moves that are recognised by rule, because they can be measured in the motion."""

from dataclasses import dataclass
from typing import NamedTuple

from .. import states
from ..states import State
from .words import stem


@dataclass(frozen=True)
class Move:
    """What a verb asks for: a kind of span, and the state that the body is to be in or get into.

    word   that a clip's label must have, for a move that the motion alone does not identify
    pace   its usual speed as a multiple of the gait's, or None for any
    angle  of a turn, in degrees
    rises  tells standing up from stopping, which are otherwise alike
    stays  whether it keeps whatever posture the body has, and its `state` only if there is none
    """

    kind: str
    state: State | None = None
    word: str = ""
    pace: float | None = None
    angle: float | None = None
    rises: bool = False
    stays: bool = False

    @property
    def name(self) -> str:
        """The same for all the ways of saying it. Order is compared by this."""
        if self.kind == states.STEP:
            return "side step"
        return self.state.name if self.state else self.word or self.kind


class FoundMove(NamedTuple):
    """A move, with the indices of the words that name it, from `start` up to `stop`."""

    start: int
    stop: int
    move: Move

    def shifted(self, words: int) -> "FoundMove":
        return FoundMove(self.start + words, self.stop + words, self.move)


ANY_ACTION = Move(states.ACTION)
STAND = Move(states.STEADY, states.STANDING)
STOP = Move(states.CHANGE, states.STANDING)
STAND_UP = Move(states.CHANGE, states.STANDING, rises=True)
STAY = Move(states.STEADY, states.STANDING, stays=True)
WALK, RUN = (Move(states.STEADY, State(gait, states.FORWARD)) for gait in (states.WALK, states.RUN))
TURN, STEP = Move(states.TURN), Move(states.STEP)

_POSSESSIVES = ("his", "her", "their", "your", "my")
_PHRASES = {
    STAND: "stand, stand still, stand idle, stand there, idle",
    STAY: "wait, pause, rest, stay, remain, stay still, hold still, hold it",
    STOP: "stop, halt, standstill, to rest, freeze, to a stand",
    STAND_UP: "stand up, stand back up, get up, get back up, rise, rise up, arise, straighten up, "
    + ", ".join(f"{on} {whose} feet" for on in ("to", "on", "onto") for whose in _POSSESSIVES),
    Move(states.CHANGE, State(states.SIT)): "sit, sit down, sit back down, take a seat",
    Move(states.CHANGE, State(states.LIE)): "lie, lie down, lie back down, lie flat",
    Move(states.CHANGE, State(states.KNEEL)): "kneel, kneel down",
    Move(states.CHANGE, State(states.CROUCH)): "crouch, crouch down, squat, squat down, duck down",
    WALK: "walk, stride, amble, wander, go forward, move forward, step forward, steps, "
    "come back, go back, head back",
    Move(states.STEADY, WALK.state, pace=0.8): "stroll, saunter",
    Move(states.STEADY, State(states.WALK, states.BACKWARD)): "back up, back away, retreat, "
    "step back, steps back, move backward, go backward, step backward",
    RUN: "run",
    Move(states.STEADY, RUN.state, pace=0.85): "jog",
    Move(states.STEADY, RUN.state, pace=1.5): "sprint, dash",
    Move(states.ACTION, word="sneak"): "sneak, creep, prowl, sneakily move forward, sneakily walk",
    Move(states.STEADY, State(states.CROUCH_WALK, states.FORWARD)): "crouch walk, walk crouched, "
    "crouch forward, walk in a crouch",
    Move(states.STEADY, State(states.CRAWL, states.FORWARD)): "crawl, on hands and knees",
    TURN: "turn, pivot, make a turn, take a left, take a right, "
    "take a left turn, take a right turn",
    Move(states.TURN, angle=40): "veer, bear left, bear right, bear slightly, bear to, curve",
    Move(states.TURN, angle=180): "turn around, turn round, turn back, turn about, about face, "
    "u turn, turn back around, spin around, spin round, turn all the way around, a 180",
    STEP: "sidestep, side step, strafe, step aside, step sideways, walk sideways, move sideways, "
    "step left, step right, step to the left, step to the right, step to the side, shuffle, "
    "step to his left, step to his right, step to her left, step to her right",
    Move(states.JUMP, word="jump"): "jump, jump up, jump up and down",
    Move(states.JUMP, word="leap"): "leap, hurdle, vault",
    Move(states.JUMP, word="hop"): "hop",
    Move(states.KICK, word="kick"): "kick, throw a kick",
    Move(states.PUNCH, word="punch"): "punch, throw a punch, throw punches",
    Move(states.PUNCH, word="jab"): "jab, throw a jab",
    Move(states.WAVE, word="wave"): "wave, wave hello, wave goodbye",
    Move(states.BEND, word="pick"): "pick, pick up, pickup",
    Move(states.BEND, word="put"): "put down, put it down, set down, set it down",
    Move(states.BEND, word="bow"): "bow, bow down",
    Move(states.BEND, word="bend"): "bend over, bend down, stoop",
    Move(states.TUMBLE, word="roll"): "roll, somersault",
    Move(states.TUMBLE, word="cartwheel"): "cartwheel, turn a cartwheel",
    Move(states.TUMBLE, word="backflip"): "backflip, back flip, flip",
    Move(states.ACTION, word="skip"): "skip",
    Move(states.ACTION, word="fall"): "fall, fall down, fall over",
    Move(states.ACTION, word="jack"): "jumping jack, star jump",
    Move(states.ACTION, word="pushup"): "pushup, push up, press up",
}
_MOVES = {
    tuple(map(stem, phrase.split())): move
    for move, phrases in _PHRASES.items()
    for phrase in phrases.split(", ")
}
_LONGEST = max(map(len, _MOVES))
_FIRST_WORDS = {phrase[0] for phrase in _MOVES}


def find_moves(stems: list[str]) -> list[FoundMove]:
    """Each move in a row of stems, by the longest phrase that names it."""
    found, start = [], 0
    while start < len(stems):
        stop = start + 1
        if stems[start] in _FIRST_WORDS:
            for end in range(min(start + _LONGEST, len(stems)), start, -1):
                if move := _MOVES.get(tuple(stems[start:end])):
                    found.append(FoundMove(start, stop := end, move))
                    break
        start = stop
    return found
