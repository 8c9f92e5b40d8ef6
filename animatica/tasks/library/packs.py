"""Puts the two downloads, the starter set and the text model, to use in a library."""

from pathlib import Path

from ...errors import UsageError
from ...files import PathLike
from ...library.downloads import PACKS, STARTER, fetch
from ...library.starter import starter_clips
from ...library.store import FROM_TABLE, Store, StoredLabel
from ...progress import Progress
from ...words import listed
from ..batch import BatchOptions, Result
from ..generating import require_online_access
from .indexing import AddOptions, index_files, refresh


def install_pack(
    store: Store,
    name: str,
    source: PathLike | None,
    batch: BatchOptions,
    progress: Progress,
    may_go_online: bool = False,  # Blender's main thread has checked that already
) -> Result:
    """Download "starter" or "text-model" into the library, and put it to use.

    `source` is a folder or a URL to take it from. Returns the number of files "downloaded", and for
    the starter set also what `add_files` does.
    """
    if name not in PACKS:
        raise UsageError(f"the downloads are {listed(PACKS)}, not {name!r}")
    pack, is_url = PACKS[name], isinstance(source, str) and "://" in source
    origin = str(source) if is_url else Path(source) if source else None
    if not (isinstance(origin, Path) or may_go_online):
        require_online_access(origin or pack.host)
    folder = store.starter_folder if pack is STARTER else store.model_folder
    result: Result = {"downloaded": fetch(pack, folder, origin, progress)}
    if pack is STARTER:
        return result | _add_starter(store, batch, progress)
    refresh(store, progress)
    return result | {"library": str(store.folder)}


def _add_starter(store: Store, batch: BatchOptions, progress: Progress) -> Result:
    """Index the starter set, which has been downloaded, with its labels. Returns as `add_files`."""
    actions: dict[Path, list[str]] = {}
    labels = []
    for clip in starter_clips():
        path = store.starter_folder / clip.path
        actions.setdefault(path, []).append(clip.action)
        labels.append(StoredLabel(path, clip.action, FROM_TABLE, clip.label, clip.credit))
    store.put_labels(labels)
    # The files with most takes go first, so that no worker is left alone with one at the end.
    files = dict(sorted(actions.items(), key=lambda item: -len(item[1])))
    totals = index_files(store, files, AddOptions(batch=batch), progress)
    return totals | {"removed": 0, "notes": []}
