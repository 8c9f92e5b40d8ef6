"""Server addresses as people type them."""

from urllib.parse import urlsplit

from ..errors import AnimaticaError
from ..hosts import is_loopback


def base_url(typed: str) -> str:
    """The URL to append `/capabilities` and `/generate` to. Raises if `typed` is not usable."""
    url = typed.strip()
    if "://" not in url:
        url = ("http://" if is_loopback(f"http://{url}") else "https://") + url
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if is_valid and (parts.username or parts.password or parts.query):
        raise AnimaticaError("a server URL takes no user name, password or query; remove it")
    if not is_valid or any(character.isspace() or character == "\\" for character in url):
        raise AnimaticaError(f"{typed!r} is not a server URL; it looks like http://127.0.0.1:8000")
    path = parts.path.rstrip("/").removesuffix("/capabilities").removesuffix("/generate")
    return f"{parts.scheme}://{parts.netloc}{path}"


def url_origin(url: str) -> str:
    """The URL's scheme, host and port."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
