"""`animatica library` and its own verbs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from ..library.downloads import PACKS
from ..library.store import SUGGESTED
from ..tasks.batch import Result
from ..tasks.library.indexing import AddOptions
from ..tasks.verbs import library
from ..tasks.verbs.library import GetOptions, SearchOptions
from ..words import count, valid_text
from .arguments import Verbs, add_options, options_from
from .console import FAILED, Console

_NOT_FOR_WHOLE_FILES = ("action", "frames")  # of the reading flags
_NOT_FOR_THE_INDEX = ("scheduler", "keep_tree")  # of the batch flags


def add_library_verbs(parser: ArgumentParser) -> list[ArgumentParser]:
    """Give the parser of `animatica library` its verbs, and return their parsers."""
    verbs = Verbs(parser)
    add_verb = verbs.add

    verb = add_verb("get", _get)
    verb.add_argument("name", choices=PACKS, help="the free clips, or the model for better search")
    add_options(verb, GetOptions, without=_NOT_FOR_THE_INDEX)

    verb = add_verb("add", _add)
    verb.add_argument("paths", nargs="+", type=Path, metavar="DIR", help="folders or files")
    add_options(verb, AddOptions, without=[*_NOT_FOR_WHOLE_FILES, *_NOT_FOR_THE_INDEX])

    verb = add_verb("search", _search)
    verb.add_argument("words", nargs="*", metavar="TEXT", help="what the motion is, in English")
    add_options(verb, SearchOptions)

    add_verb("list", _list)

    verb = add_verb("label", _label)
    verb.add_argument("name", metavar="NAME", help="a clip's name, as `list` and `search` give it")
    verb.add_argument("text", metavar="TEXT", help="its label; an empty one takes yours away")

    verb = add_verb("remove", _remove)
    verb.add_argument("paths", nargs="+", metavar="DIR", help="folders, files, or starter")
    return verbs.parsers


def _get(given: Namespace, console: Console) -> int:
    """Download the starter set and index it, or download the text model."""
    result = library.get_pack(given.name, options_from(given, GetOptions), console.progress)
    if "clips" in result:
        return _indexed(result, console)
    console.result(result, [f"The text model is in {result['library']}"])
    return 0


def _add(given: Namespace, console: Console) -> int:
    """Index folders of clips, or bring them up to date. The files are only read."""
    options = options_from(given, AddOptions)
    return _indexed(library.add_folders(given.paths, options, console.progress), console)


def _indexed(result: Result, console: Console) -> int:
    for error in result["errors"]:
        console.error(error)
    line = f"Indexed {count(result['indexed'], 'file')}"
    for status in ("unchanged", "removed", "failed"):
        if result[status]:
            line += f", {result[status]} {status}"
    console.result(result, [f"{line}; the library has {count(result['clips'], 'clip')}"])
    return FAILED if result["errors"] else 0


def _search(given: Namespace, console: Console) -> int:
    """Find clips by words, or by an example."""
    options = options_from(given, SearchOptions)
    result = library.search(" ".join(given.words), options, console.progress)
    console.result(result, list(_table(result["results"], scores=True)) or ["Nothing found"])
    return 0


def _list(_given: Namespace, console: Console) -> int:
    """Show every clip with its label."""
    result = library.list_clips()
    total = f"{count(len(result['results']), 'clip')} in {result['library']}"
    console.result(result, [*_table(result["results"], scores=False), total])
    return 0


def _label(given: Namespace, console: Console) -> int:
    """Give a clip a label of your own."""
    result = library.label_clip(given.name, given.text)
    console.result(result, _table([result], scores=False))
    return 0


def _remove(given: Namespace, console: Console) -> int:
    """Take clips out of the library. Their files stay as they are."""
    result = library.remove_folders(given.paths)
    console.result(result, [f"Removed {count(result['removed'], 'clip')} from the library"])
    return 0


def _table(results: list[Result], scores: bool) -> Iterator[str]:
    """A line for each clip. With `scores`, for a search, a second line says where it is."""
    width = max((len(each["name"]) for each in results), default=0)
    for each in results:
        label = each["label"] or "no label"
        label += " (suggested)" if each["origin"] == SUGGESTED else ""
        label += " (if mirrored)" if each["mirrored"] else ""
        line = f"{each['name']:<{width}}  {each['seconds']:5.1f} s  {label}"
        if not scores:
            yield line
            continue
        yield f"{each['score']:5.2f}  {line}"
        action = f", action {each['action']!r}" if each["action"] else ""
        first, last = each["frames"]
        yield f"       {valid_text(each['file'])}{action}, frames {first}:{last}"
