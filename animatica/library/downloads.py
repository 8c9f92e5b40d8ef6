"""The library's two downloads, the starter set and the text model: pinned, and checked by hash."""

import hashlib
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from ..errors import AnimaticaError
from ..files import size_text
from ..outputs import replacing
from ..progress import Progress
from .starter import starter_files

_CHUNK_BYTES = 1 << 16  # small enough that progress moves on a slow line
_CONNECT_SECONDS = 10.0
_SILENCE_SECONDS = 60.0  # a mirror may have to fetch a file itself before it sends the first byte
_OR_LOCAL = "or give a local folder that holds the files, as with --from"

_Chunks = Generator[bytes, None, None]


@dataclass(frozen=True)
class PinnedFile:
    """One file of a download, and the only content that is accepted for it."""

    path: str  # relative to the host
    size: int  # bytes
    sha256: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True)
class Pack:
    """Files that are downloaded together."""

    name: str
    host: str
    files: tuple[PinnedFile, ...]
    is_flat: bool = False  # its files are kept side by side, without the host's folders

    @property
    def size(self) -> int:
        """Of all its files, in bytes."""
        return sum(file.size for file in self.files)

    def local_path(self, file: PinnedFile, folder: Path) -> Path:
        """Where one of its files is once the pack has been fetched into `folder`."""
        return folder / (file.name if self.is_flat else file.path)


_MODEL = "sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41"

STARTER = Pack(
    "starter",
    "https://raw.githubusercontent.com",
    tuple(PinnedFile(*pin) for pin in starter_files()),
)
TEXT_MODEL = Pack(
    "text-model",
    "https://huggingface.co",
    (
        PinnedFile(
            f"{_MODEL}/vocab.txt",
            231_508,
            "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
        ),
        PinnedFile(
            f"{_MODEL}/model.safetensors",
            90_868_376,
            "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        ),
    ),
    is_flat=True,
)
PACKS = {pack.name: pack for pack in (STARTER, TEXT_MODEL)}


def fetch(pack: Pack, destination: Path, source: str | Path | None, progress: Progress) -> int:
    """Put the pack's files in `destination`, and return how many were not there already.

    `source` is None for the pack's host, a mirror's URL as a string, or a local folder. Both are
    laid out as the host is, or the folder as `destination` will be. Each file is written whole or
    not at all, so a call after a failure or a cancel fetches only the rest.
    """
    verb = "Copying" if isinstance(source, Path) else "Downloading"
    label = f"{verb} {pack.name} ({size_text(pack.size)})"
    done = fetched = 0
    for file in pack.files:
        progress.report(done / pack.size, label)
        target = pack.local_path(file, destination)
        if _is_intact(target, file):
            done += file.size
            continue
        if isinstance(source, Path):
            origin = str(_find(pack, file, source))
            chunks = _read(Path(origin))
        else:
            origin = f"{(source or pack.host).rstrip('/')}/{quote(file.path)}"
            chunks = _download(origin, progress)
        # `update`: the job may have read the damaged file that this one replaces.
        with (
            closing(chunks),
            replacing(target, update=True) as scratch,
            scratch.open("wb") as output,
        ):
            for chunk in _verified(chunks, file, origin):
                output.write(chunk)
                done += len(chunk)
                progress.report(done / pack.size, label)
        fetched += 1
    progress.report(1.0, label)
    return fetched


def _is_intact(path: Path, file: PinnedFile) -> bool:
    """Whether `path` can be read and has the pinned content."""
    try:
        if path.stat().st_size != file.size:
            return False
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
    except OSError:
        return False


def _verified(chunks: Iterator[bytes], file: PinnedFile, origin: str) -> Iterator[bytes]:
    """Pass the chunks on, and raise as soon as they prove not to be the pinned file."""
    cure = "try again, or get it from another source"
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        size += len(chunk)
        if size > file.size:
            raise AnimaticaError(f"{origin}: longer than the expected {file.size:,} bytes; {cure}")
        digest.update(chunk)
        yield chunk
    if size < file.size:
        raise AnimaticaError(f"{origin}: cut off after {size:,} of {file.size:,} bytes; {cure}")
    if digest.hexdigest() != file.sha256:
        raise AnimaticaError(f"{origin}: not the expected file, as its SHA-256 differs; {cure}")


def _find(pack: Pack, file: PinnedFile, folder: Path) -> Path:
    """The file's path in a local folder that is laid out as the host is, or as we keep it."""
    as_kept = pack.local_path(file, folder)
    try:
        for path in (folder / file.path, as_kept):
            if path.is_file():
                return path
    except OSError as error:
        raise AnimaticaError(f"{folder}: cannot read it: {error.strerror}") from error
    expected = as_kept.relative_to(folder)
    raise AnimaticaError(f"{folder}: {file.name} is missing; give the folder that holds {expected}")


def _read(path: Path) -> _Chunks:
    """A local file's bytes, a chunk at a time."""
    try:
        with path.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise AnimaticaError(f"{path}: cannot read it: {error.strerror}") from error


def _download(url: str, progress: Progress) -> _Chunks:
    """A URL's bytes, a chunk at a time. Follows redirects: large files are on another host."""
    from ..connections import cancellable_session  # it imports requests, which is slow

    try:
        with cancellable_session(url, progress) as (session, _):
            reply = session.get(url, stream=True, timeout=(_CONNECT_SECONDS, _SILENCE_SECONDS))
            with reply:
                if reply.status_code != 200:
                    is_passing = reply.status_code == 429 or reply.status_code >= 500
                    cure = "try again later" if is_passing else "check the address"
                    raise AnimaticaError(
                        f"{url}: the server answered HTTP {reply.status_code}; {cure}, {_OR_LOCAL}"
                    )
                yield from reply.iter_content(_CHUNK_BYTES)
    except (OSError, ValueError) as error:  # every error of requests is one of the two
        progress.check()
        raise AnimaticaError(f"{url}: {_failure_message(error)}, {_OR_LOCAL}") from error
    progress.check()  # a connection that was shut can look like the end of the file


def _failure_message(error: Exception) -> str:
    """The cause and the cure of an error from requests."""
    from requests import exceptions

    if isinstance(error, exceptions.SSLError):
        return "no secure connection; check the system's date and certificates"
    if isinstance(error, exceptions.ProxyError):
        return "cannot connect through the proxy; check the proxy settings"
    if isinstance(error, ValueError):
        return "not a usable address; use one like https://example.org/mirror"
    # Only a failure to connect comes wrapped in urllib3's error for retries, which has a reason.
    if error.args and hasattr(error.args[0], "reason"):
        return "cannot reach the server; check the network connection"
    return "the download stalled or was cut off; try again"
