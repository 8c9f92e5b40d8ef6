"""Builds a verb's flags from its task's options, and those options from the parsed flags."""

import argparse
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from ..errors import AnimaticaError
from ..tasks.declarations import Declaration, declarations, options_by_path
from .console import Console

T = TypeVar("T")

_GROUP_TITLES = {"target": "the rig that gets the motion", "batch": "batches"}


class Verbs:
    """The verbs of a command, or of a group such as `library`. `parsers` has each one's parser."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        self.parsers: list[argparse.ArgumentParser] = []

    def add(
        self, name: str, run: Callable[[argparse.Namespace, Console], int], about: str = ""
    ) -> argparse.ArgumentParser:
        """Add a verb with no flags yet. Its help is `about`, or else the docstring of `run`."""
        verb = self.add_group(name, about or run.__doc__ or "")
        verb.set_defaults(run=run)
        self.parsers.append(verb)
        return verb

    def add_group(self, name: str, about: str) -> argparse.ArgumentParser:
        """Add a word that has verbs of its own."""
        return self._commands.add_parser(name, help=about, description=about)


def add_options(
    parser: argparse.ArgumentParser,
    options_class: type,
    required: Collection[str] = (),
    without: Collection[str] = (),
) -> None:
    """Add a flag for each field of an options dataclass, and a group for each nested dataclass.

    `required` and `without` name the fields whose flags must be given, and those that get none.
    """
    groups: dict[str, Any] = {"": parser}
    for each in declarations(options_class, without):
        if each.group not in groups:
            groups[each.group] = parser.add_argument_group(
                _GROUP_TITLES.get(each.group, each.group)
            )
        _add_flag(groups[each.group], each, each.field in required)


def options_from(given: argparse.Namespace, options_class: type[T]) -> T:
    """The options dataclass that the flags of `add_options` describe."""
    return options_by_path(options_class, vars(given))


def _add_flag(group: Any, declared: Declaration, required: bool) -> None:
    """Add one flag to a parser or a group."""
    option = declared.option
    if declared.is_switch:
        group.add_argument(declared.flag, dest=declared.path, action="store_true", help=option.help)
        return
    group.add_argument(
        declared.flag,
        dest=declared.path,
        action="append" if option.repeats else "store",
        type=argument_type(option.parse),
        default=None if option.repeats else declared.default,
        choices=option.choices,
        required=required,
        metavar=option.metavar,
        help=option.help,
    )


def argument_type(parse: Any) -> Any:
    """A parsing function as an argparse `type`, so that our errors are shown with the flag."""

    def parse_argument(text: str) -> object:
        try:
            return parse(text)
        except AnimaticaError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    parse_argument.__name__ = parse.__name__  # argparse says "invalid <name> value"
    return parse_argument
