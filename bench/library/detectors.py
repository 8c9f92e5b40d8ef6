"""When each action happens in a take, by rules on its joints. No code is shared with the product.

The thresholds are for "soma30", whose hips stand about 0.97 m high. They were set on the recorded
clips, and `calibration.py` shows how they do there.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .body import Body, Bools, Floats, dot, length, unit

SIDES = ("left", "right")
_RUNNING = 2.0  # m/s: people change from a walk to a run at about this speed


class Event(NamedTuple):
    """The frames of one occurrence of an action, and its side if it has one."""

    span: slice
    side: str = ""


Events = Iterator[Event]


def _swings(values: Floats, size: float) -> int:
    """How many times the values travel at least `size`, each time the other way."""
    count, direction, low, high = 0, 0, values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
        if direction <= 0 and value - low >= size:
            count, direction, high = count + 1, 1, value
        elif direction >= 0 and high - value >= size:
            count, direction, low = count + 1, -1, value
    return count


def _near(body: Body, events: Events, seconds: float) -> Bools:
    """For each frame, whether it is within this time of any of the events."""
    flags = np.zeros(len(body.hips), dtype=bool)
    for event in events:
        flags[body.around(event.span, seconds)] = True
    return flags


def _stepping(body: Body, direction: Floats, allowed: Bools, at_least: float) -> Iterator[slice]:
    """The spans in which the body travels along a direction, and the feet take steps along it."""
    along = body.smooth(dot(body.velocity, direction), 0.3)
    is_going = body.is_upright & allowed & (along > 0.25) & (along > 0.7 * body.speed)
    stride = dot(body["LeftFoot"] - body["RightFoot"], direction)
    for span in body.spans(is_going, at_least, gap=0.25):
        if body.distance(span) > 0.5 and _swings(stride[span], 0.15) >= 2:
            yield span


def _is_running(body: Body) -> Bools:
    """Fast, or a jog: in a run the hips are highest when the feet are apart, in a walk lowest."""
    bounce = body.height - body.smooth(body.height, 0.5)
    apart = length((body["LeftFoot"] - body["RightFoot"])[:, ::2])
    in_phase = body.smooth(bounce * (apart - body.smooth(apart, 0.5)), 0.7) > 0
    return (body.speed > _RUNNING + 0.2) | (in_phase & (body.speed > 1.3))


def walk(body: Body) -> Events:
    """Forward steps for a second or more, so that the start of a run does not count."""
    allowed = ~_is_running(body) & ~_near(body, _flights(body), 0.4)
    return map(Event, _stepping(body, body.forward, allowed, 1.0))


def run(body: Body) -> Events:
    """Forward running steps."""
    return map(Event, _stepping(body, body.forward, _is_running(body), 0.6))


def backward(body: Body) -> Events:
    """Backward steps at any speed."""
    return map(Event, _stepping(body, -body.forward, body.is_upright, 0.8))


def side_step(body: Body) -> Events:
    """Steps to a side, while the body keeps its heading."""
    for side, sign in zip(SIDES, (1, -1), strict=True):
        for span in _stepping(body, sign * body.left, body.is_upright, 0.6):
            if np.ptp(body.heading[span]) < 60:
                yield Event(span, side)


def turn(body: Body) -> Events:
    """A change of heading: of 35° to 160° to a side, and of 140° to 230° "around"."""
    heading = body.smooth(body.smooth(body.heading, 0.7), 0.5)  # without the sway of the steps
    for side, sign in zip(SIDES, (1, -1), strict=True):
        is_turning = (sign * body.rate(heading) > 12) & (body.spine[:, 1] > 0.5)
        for span in body.spans(is_turning, 0.3, gap=0.2):
            angle = np.ptp(heading[span])
            if 35 <= angle <= 160:
                yield Event(span, side)
            if 140 <= angle <= 230:
                yield Event(span, "around")


def _is_on_feet(body: Body) -> Bools:
    return body.is_upright & (body.thigh_drop.mean(axis=0) > 0.8)


def stand(body: Body) -> Events:
    """Upright, with the hips and both feet nearly still."""
    feet = np.max([length(body.rate(foot)) for foot in body.both("Foot")], axis=0)
    is_still = (body.speed < 0.3) & (body.smooth(feet, 0.2) < 0.5)
    return map(Event, body.spans(_is_on_feet(body) & is_still, 0.2, gap=0.1))


def rise(body: Body) -> Events:
    """The moment of being on the feet again, after sitting, crouching, crawling or lying."""
    lows = [event.span for low in (sit, crouch, crawl, lie) for event in low(body)]
    previous = 0
    for span in body.spans(_is_on_feet(body), 0.15):
        if any(previous <= low.start < span.start for low in lows):
            yield Event(slice(span.start, span.start + 1))
        previous = span.start


def _is_seated(body: Body) -> Bools:
    on_chair = (body.behind_feet > 0.22) & (body.thigh_drop.max(axis=0) < 0.6)
    on_stool = (body.feet_height > 0.12) & (body.thigh_drop.max(axis=0) < 0.75)
    is_still = (body.speed < 0.25) & (np.abs(body.rate(body.height)) < 0.3)
    return (on_chair | on_stool) & is_still & (body.spine[:, 1] > 0.6) & (body.height < 1.0)


def sit(body: Body) -> Events:
    """At rest with raised thighs, and the weight behind the feet or the feet off the floor."""
    return map(Event, body.spans(_is_seated(body), 0.25, gap=0.3))


def crouch(body: Body) -> Events:
    """Low hips over the feet, for longer than the dip before a jump."""
    is_low = (body.height < 0.65) & (np.abs(body.behind_feet) < 0.25) & (body.spine[:, 1] > 0.2)
    return map(Event, body.spans(is_low & ~_is_seated(body), 0.5, gap=0.1))


def crawl(body: Body) -> Events:
    """Travel with a low, level trunk, for further than lying down takes the hips."""
    is_level = (body.height < 0.7) & (np.abs(body.spine[:, 1]) < 0.55)
    is_face_down = np.cross(body.across, body.spine)[:, 1] < -0.5
    for span in body.spans(is_level & is_face_down & (body.speed > 0.1), 1.2, gap=0.4):
        hands = dot(body["LeftHand"] - body["RightHand"], body.spine)[span]
        if body.distance(span) > 0.6 and _swings(hands, 0.15) >= 2:
            yield Event(span)


def lie(body: Body) -> Events:
    """At rest with the hips and the chest near the floor."""
    is_down = (body.height < 0.3) & (body["Chest"][:, 1] < 0.35) & (np.abs(body.spine[:, 1]) < 0.5)
    return map(Event, body.spans(is_down & (body.speed < 0.2), 0.3, gap=0.2))


def _flights(body: Body) -> Events:
    """A flight that lifts the hips above standing height, and is longer than a running step's."""
    for span in body.spans(body.lowest > 0.08, 0.13):
        falling = body.rate(body.rate(body.height))[span].mean() < -4
        is_stride = body.speed[span].mean() > _RUNNING and span.stop - span.start < 0.35 * body.fps
        is_high = body.height[span].max() > 1.07 and body.spine[span, 1].min() > 0.3
        if falling and is_high and not is_stride:
            yield Event(span)


def jump(body: Body) -> Events:
    """A flight that is no part of a jumping jack."""
    is_jack = _near(body, _jack_tops(body), 0.4)
    return (event for event in _flights(body) if not is_jack[event.span].any())


def kick(body: Body) -> Events:
    """A fast foot that ends far from the hips, while the other is on the floor.

    A low kick, as at a ball, must be faster than any step.
    """
    feet = body.both("Foot")
    for side, foot, other in zip(SIDES, feet, feet[::-1], strict=True):
        reach = foot - body.hips
        ahead, speed = dot(reach, body.forward), length(body.rate(foot))
        is_out = (length(reach[:, ::2]) > 0.55) & (other[:, 1] < 0.3) & (body.speed < _RUNNING)
        is_out &= (body.height > 0.7) & (body.spine[:, 1] > 0.2)
        is_high = (foot[:, 1] > 0.45) & (ahead > -0.3)
        for span in body.spans(is_out & (is_high | (ahead > 0.4)), 0.03, gap=0.2):
            needed = 3.5 if is_high[span].any() else 8.0
            if speed[body.around(span, 0.2)].max() > needed and span.stop - span.start < body.fps:
                yield Event(span, side)


def punch(body: Body) -> Events:
    """A hand that shoots out from near the shoulder, at about its height."""
    for side, hand, shoulder in zip(SIDES, body.both("Hand"), body.both("Arm"), strict=True):
        arm = hand - shoulder
        reach = length(arm)
        is_out = (length(arm[:, ::2]) > 0.42) & (np.abs(arm[:, 1]) < 0.25) & body.is_upright
        is_out &= dot(unit(arm), body.forward) > 0
        for span in body.spans(is_out, 0.03, gap=0.1):
            before = slice(body.around(span, 0.3).start, span.start + 3)
            is_thrust = np.ptp(reach[before]) > 0.12 and body.rate(reach)[before].max() > 0.8
            if is_thrust and body.speed[span.start] < 1.6:
                yield Event(slice(span.start, min(span.stop, span.start + 6)), side)


def wave(body: Body) -> Events:
    """A raised hand that swings to and fro, without punching."""
    hands = body.both("Hand")
    are_close = (length(hands - body["Head"]) < 0.5).all(axis=0)
    is_guard = body.smooth(are_close.astype(float), 1.0) > 0.5  # a boxer's hands move much too
    for side, hand, elbow, shoulder in zip(
        SIDES, body.both("HandMiddleEnd"), body.both("ForeArm"), body.both("Arm"), strict=True
    ):
        is_up = (hand[:, 1] > shoulder[:, 1] - 0.12) & (hand[:, 1] > elbow[:, 1] + 0.08)
        is_up &= _is_on_feet(body) & (body.speed < 1.3) & ~is_guard
        for span in body.spans(is_up, 0.7, gap=0.2):
            offset = (hand - elbow)[span]
            swings = max(_swings(dot(offset, way[span]), 0.1) for way in (body.left, body.forward))
            if swings >= 3 and not _near(body, punch(body), 0.0)[span].any():
                yield Event(span, side)


def pick_up(body: Body) -> Events:
    """From the feet, a hand reaches below the knees, and the body comes up again."""
    hand = body.both("HandMiddleEnd")[..., 1].min(axis=0)
    is_reaching = (hand < 0.35) & (body.height > 0.3) & (body.spine[:, 1] > -0.5)
    is_reaching &= (np.abs(body.behind_feet) < 0.35) & (body.spine[:, 1] < 0.8)
    is_landing = _near(body, _flights(body), 0.6) | _near(body, _upside_down(body), 1.2)
    for span in body.spans(is_reaching, 0.1, gap=0.3):
        after = slice(span.stop, body.around(span, 1.5).stop)
        if body.is_upright[after].any() and not is_landing[span].any():
            yield Event(span)


def bow(body: Body) -> Events:
    """The trunk bends forward over straight, still legs, with the hands off the floor."""
    is_bent = (dot(body.spine, body.forward) > 0.5) & (body.height > 0.8) & (body.speed < 0.35)
    for span in body.spans(is_bent, 0.4, gap=0.1):
        is_straight = body.thigh_drop[:, span].min() > 0.8
        if is_straight and body.both("HandMiddleEnd")[:, span, 1].min() > 0.4:
            yield Event(span)


def _upside_down(body: Body) -> Events:
    return map(Event, body.spans(body.spine[:, 1] < -0.5, 0.06, gap=0.2))


def roll(body: Body) -> Events:
    """Upside down, and then on the back on the floor."""
    is_on_back = (np.cross(body.across, body.spine)[:, 1] > 0.4) & (body["Chest"][:, 1] < 0.45)
    return (each for each in _upside_down(body) if is_on_back[body.around(each.span, 0.4)].any())


def cartwheel(body: Body) -> Events:
    """Upside down on the hands, with both feet over high hips, and no roll after it."""
    on_hands = body.both("Hand")[..., 1].min(axis=0) < 0.25
    feet_up = body.both("Foot")[..., 1].min(axis=0) > body.height
    is_over = on_hands & feet_up & (body.height > 0.8) & ~_near(body, roll(body), 0.0)
    return (event for event in _upside_down(body) if is_over[event.span].any())


def _jack_tops(body: Body) -> Events:
    """Both hands go over the head, and the feet open or close sideways at the same time.

    The hands stay up only briefly, or for up to a second if they go up and come down in flight.
    """
    is_flying = _near(body, _flights(body), 0.1)
    are_up = body.both("Hand")[..., 1].min(axis=0) > body["Head"][:, 1]
    width = dot(body["LeftFoot"] - body["RightFoot"], body.left)
    for span in body.spans(are_up & body.is_upright & (body.speed < 0.6), 0.06, gap=0.1):
        is_brief = span.stop - span.start < 0.6 * body.fps
        is_hopped = span.stop - span.start < body.fps and is_flying[span][[0, -1]].all()
        if (is_brief or is_hopped) and np.ptp(width[body.around(span, 0.4)]) > 0.3:
            yield Event(span)


def jumping_jack(body: Body) -> Events:
    """The top of each jack. If a take starts and ends at a top, those are two halves of one."""
    tops = list(_jack_tops(body))
    is_split = len(tops) > 1 and tops[0].span.start == 0 and tops[-1].span.stop == len(body.hips)
    return iter(tops[1:] if is_split else tops)


# Actions that go on for as long as one likes, and actions that happen once and can be counted.
LASTING = (walk, run, backward, side_step, stand, sit, crouch, crawl, lie, wave)
COUNTED = (turn, rise, jump, kick, punch, pick_up, bow, cartwheel, roll, jumping_jack)
DETECTORS: dict[str, Callable[[Body], Events]] = {each.__name__: each for each in LASTING + COUNTED}


def detect(body: Body, action: str) -> list[Event]:
    """Every occurrence of an action, the earliest first."""
    return sorted(DETECTORS[action](body), key=lambda event: event.span.start)
