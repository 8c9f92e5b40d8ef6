"""The one way to go on after a failure, so that a bad file, shot or action costs only itself."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .errors import AnimaticaError, Cancelled

T = TypeVar("T")


class Failures(list[AnimaticaError]):
    """The errors of the items of a loop that have failed so far."""

    @contextmanager
    def caught(self, subject: str = "") -> Iterator[None]:
        """Keep an error of the block, as "subject: error", and go on. A cancel is still raised."""
        try:
            yield
        except Cancelled:
            raise
        except AnimaticaError as error:
            self.append(AnimaticaError(f"{subject}: {error}") if subject else error)


def attempt(step: Callable[..., T], *inputs: object) -> T | AnimaticaError:
    """`step(*inputs)`, or its error. If an input is an earlier step's error, that is passed on."""
    failures = Failures(value for value in inputs if isinstance(value, AnimaticaError))
    if not failures:
        with failures.caught():
            return step(*inputs)
    return failures[0]


def try_each(step: Callable[..., T], *lists: Iterable[Any]) -> Iterator[T | AnimaticaError]:
    """Like `map`, but each call is an `attempt`, so a failed one yields its error."""
    return (attempt(step, *inputs) for inputs in zip(*lists, strict=True))
