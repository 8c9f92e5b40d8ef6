"""Says in words what was measured in a clip: its gaits, turns, starts, stops, postures and jumps.

A caption is given only if those account for the clip. A dance has steps and turns too, but it also
has much that they leave unexplained, and so it gets none.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from ...motion.arrays import Floats
from .. import states
from ..analysis.features import ANKLES, FEATURE_JOINTS, HANDS
from ..body import FPS
from ..records import ClipRecord
from ..spans import Span
from ..states import STANDING, State

_MIN_EXPLAINED = 0.6  # of a clip's frames. The rest are mostly its ends and its changes of pace
_MAX_PHRASES = 4  # a longer list is of the shuffling about in some other activity
_MIN_EDGE_CHANGE = round(0.8 * FPS)  # frames: a briefer change of gait at a clip's end is noise
_MIN_WALK = 1.0  # m: less is a step to keep one's balance or to reach something
_VEER, _TURN_AROUND = 40.0, 155.0  # degrees: a turn below the one, and above the other
_SKIP_SPEED = 0.8  # m/s: jump after jump at this speed is skipping or bounding
_IDLE_ACTIVITY = 0.12  # m/s of `Span.activity`
_PLAIN_SHARE = 0.9  # of the frames on which a body that only stands or walks has a plain pose
_RAISED_HAND, _RAISED_ANKLE, _LEAN = 0.12, 0.35, 0.25  # m over the hips, over the floor, and aside
_HEAD = FEATURE_JOINTS.index("Head")

_NAMED_KINDS = (states.STEADY, states.CHANGE, states.TURN, states.STEP, states.JUMP)
_RUNNING = State(states.RUN, states.FORWARD)
_ARRIVALS = {states.STAND: "stop", states.SIT: "sit down", states.LIE: "lie down"}


def caption(record: ClipRecord, features: Floats) -> str:
    """A label such as "walk, turn left", or "" if the clip seems to show something else."""
    spans = [span for span in record.spans if span.kind in _NAMED_KINDS]
    events = [span for span in record.spans if span.kind in states.EVENTS]
    explained = np.zeros(record.own_frames, bool)
    for span in spans:
        explained[span.start : span.stop + 1] = True
    if explained.mean() < _MIN_EXPLAINED or not all(_is_part_of(e, spans) for e in events):
        return ""
    moves = [move for move, _ in groupby(_moves(spans))]
    if not _is_believable(moves, spans, features):
        return ""
    phrases = _phrases(moves)
    return ", ".join(phrases) if len(phrases) <= _MAX_PHRASES else ""


def _is_part_of(event: Span, spans: Sequence[Span]) -> bool:
    """Whether an event comes with a move that has a name, as a bend does with sitting down."""
    for span in spans:
        if span.start < event.stop and event.start < span.stop and event.kind != states.TUMBLE:
            is_low = {span.before.posture, span.after.posture} != {states.STAND}
            swings_arms = event.kind == states.PUNCH and span.before.name == states.RUN
            if span.kind == states.JUMP or swings_arms or (is_low and event.kind == states.BEND):
                return True
    return False


def _moves(spans: Sequence[Span]) -> Iterator[State | str]:
    """The states that the body passes through, with the words for its turns, steps and jumps."""
    for span in spans:
        if span.kind == states.STEADY:
            yield span.before
        elif span.kind == states.CHANGE:
            is_clear = span.stop - span.start >= _MIN_EDGE_CHANGE
            if is_clear or not (span.before.travels or span.after.travels):
                yield from (span.before, span.after)
        elif span.kind == states.TURN:
            yield from (span.before, _turn_words(span))
        elif span.kind == states.STEP:
            yield f"side step {span.side}"
        else:
            yield from (span.before, states.JUMP) if span.before == _RUNNING else (states.JUMP,)


def _turn_words(turn: Span) -> str:
    if abs(turn.turn) > _TURN_AROUND:
        return "turn around"
    return f"{'veer' if abs(turn.turn) < _VEER and turn.before.travels else 'turn'} {turn.side}"


def _is_believable(moves: Sequence[State | str], spans: Sequence[Span], features: Floats) -> bool:
    """Whether the moves are what the clip is about, and not the footwork of something else."""
    visited = {move for move in moves if isinstance(move, State)}
    names = {move.name if isinstance(move, State) else move for move in moves}
    if not names or states.ALL_FOURS in names or any(map(_is_doubtful, spans)):
        return False
    jumps = [span for span in spans if span.kind == states.JUMP]
    is_skipping = len(jumps) > 1 and any(jump.speed > _SKIP_SPEED for jump in jumps)
    is_shuffling = len(moves) > 1 and any(state.direction in states.SIDES for state in visited)
    if is_skipping or is_shuffling:
        return False
    if len(moves) == 1 and names <= {*states.POSTURES}:
        is_idle = max(span.activity for span in spans) < _IDLE_ACTIVITY
        return is_idle and (STANDING not in visited or _is_plain(features))
    if jumps or any(state.name not in (states.STAND, states.WALK) for state in visited):
        return True
    metres = sum(span.speed * (span.stop - span.start) for span in spans) / FPS
    return _is_plain(features) and (states.WALK not in names or metres > _MIN_WALK)


def _is_doubtful(span: Span) -> bool:
    """Whether a span is a lunge, or goes from a run to a seat, which is only a leaning stride."""
    if span.kind == states.STEP:
        return span.side not in states.SIDES
    return span.before.name == states.RUN and span.after.name == states.SIT


def _is_plain(features: Floats) -> bool:
    """Whether the hands stay low, the feet near the floor and the head over the hips."""
    positions = features[:, :, 0]
    is_plain = (
        (positions[:, HANDS, 1].max(axis=1) < positions[:, 0, 1] + _RAISED_HAND)
        & (positions[:, ANKLES, 1].max(axis=1) < _RAISED_ANKLE)
        & (np.hypot(positions[:, _HEAD, 0], positions[:, _HEAD, 2]) < _LEAN)
    )
    return bool(is_plain.mean() >= _PLAIN_SHARE)


def _phrases(moves: Sequence[State | str]) -> list[str]:
    """The moves as clauses. A state is not named again after a turn or a jump."""
    if list(moves) == [STANDING]:
        return ["stand idle"]
    phrases: list[str] = []
    previous: State | None = None
    for move in moves:
        if isinstance(move, str):
            phrases.append(move)
        elif move != previous:
            if previous is None:
                phrases += [] if move == STANDING else [_state_words(move)]
            elif move.travels and previous == STANDING and not phrases:
                phrases.append(f"stand to {_state_words(move)}")
            elif move == STANDING and previous.posture != states.STAND:
                phrases.append("stand up")
            elif move == STANDING and phrases and phrases[-1] == _state_words(previous):
                phrases[-1] += " to stand"
            else:
                phrases.append(_ARRIVALS.get(move.name, _state_words(move)))
            previous = move
    return phrases


def _state_words(state: State) -> str:
    """A state's name. "Walk left" would be read as a turn, so that is "walk sideways left"."""
    if state.direction in states.SIDES:
        return f"{state.name} sideways {state.direction}"
    return str(state)
