"""Finds where a review's paths start, when it is used on a part of its delivery, or on more."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath

from .decisions import Review

# What to put in front of the inputs' paths, and in front of the review's. One of the two is empty.
_Prefixes = tuple[str, str]
_SAME_START: _Prefixes = ("", "")


def align(
    review: Review, files: Collection[str], top: Path, fingerprint: Callable[[str], str]
) -> tuple[str, Review]:
    """A prefix for the paths of the input `files`, and the review with paths that agree with them.

    The files' paths start from the folder `top`. One start is chosen for all: the one under which
    the most entries name an input that has not changed.
    """
    by_name = defaultdict(list)
    for file in files:
        by_name[PurePosixPath(file).name].append(file)

    def is_above_top(prefix: str) -> bool:
        return bool(prefix) and f"{top.as_posix()}/".endswith(f"/{prefix}")

    unchanged, named = Counter[_Prefixes](), Counter[_Prefixes]()
    for take in review.takes:
        for file in by_name[PurePosixPath(take.file).name]:
            if (prefixes := _prefixes(file, take.file)) is None:
                continue
            has_same_content = bool(take.sha256) and take.sha256 == fingerprint(file)
            if has_same_content or prefixes == _SAME_START or is_above_top(prefixes[0]):
                named[prefixes] += 1
                unchanged[prefixes] += has_same_content or not take.sha256

    def evidence(prefixes: _Prefixes) -> tuple[int, ...]:
        is_same_start = prefixes == _SAME_START
        return unchanged[prefixes], named[prefixes], is_above_top(prefixes[0]), is_same_start

    of_inputs, of_review = max(named, key=evidence, default=_SAME_START)
    return of_inputs, Review(replace(take, file=of_review + take.file) for take in review.takes)


def _prefixes(input_path: str, reviewed_path: str) -> _Prefixes | None:
    """The prefixes that make two paths equal. None unless one of them is the other's end."""
    if f"/{reviewed_path}".endswith(f"/{input_path}"):
        return reviewed_path.removesuffix(input_path), ""
    if input_path.endswith(f"/{reviewed_path}"):
        return "", input_path.removesuffix(reviewed_path)
    return None
