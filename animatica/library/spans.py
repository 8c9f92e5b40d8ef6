"""`Span`: a stretch of an indexed clip that shows one thing, with what was measured of it."""

from dataclasses import dataclass, replace

from .states import State, other_side


@dataclass(frozen=True)
class Span:
    """Frames `start` up to `stop` of an indexed clip. Frame `stop` exists, so it can be cut there.

    kind           one of the kinds in `states`
    before, after  the states that the body comes from and goes to
    first, last    the lead-in from `first` and the lead-out up to `last` are still in those states,
                   so a take may enter and leave the clip anywhere in them
    speed          the mean over the ground, in m/s
    turn           in degrees, to the body's left
    side           of the limb that acts or of the turn, or a step's direction
    activity       the limbs' mean speed relative to the hips, in m/s
    loop           frames (start, stop) that can be repeated to make the span last longer
    loop_gap       metres by which the poses at that loop's two ends differ
    """

    kind: str
    start: int
    stop: int
    before: State
    after: State
    first: int
    last: int
    speed: float
    turn: float
    side: str
    activity: float
    loop: tuple[int, int] | None = None
    loop_gap: float = 0.0

    def mirrored(self) -> "Span":
        """The same span of the clip's mirror image."""
        return replace(
            self,
            before=self.before.mirrored(),
            after=self.after.mirrored(),
            turn=-self.turn,
            side=other_side(self.side),
        )
