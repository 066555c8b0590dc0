"""URLs as text: telling them from paths, joining them, and hiding their credentials."""

import posixpath
import re
from urllib.parse import unquote

_SCHEME = re.compile(r"(?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+://")
_LOCAL = re.compile(r"(?:file|local)://(?:localhost(?=/))?(?:/(?=[A-Za-z]:))?", re.IGNORECASE)
_WEB = re.compile(r"https?://", re.IGNORECASE)
# A secret key may hold slashes. Digits after the colon are a port.
_USER = re.compile(r"(?<=://)(?:[^/?\s]*@|[^/:?@\s]+:(?!\d+[/?])[^@\s]*@)")
_QUERY = re.compile(
    r"""(?:(https?://[^\s?]*)\?|(://[^?\n]*)\?(?=[^\s=]*=))\S*[^\s:,.'")\]]""", re.IGNORECASE
)
_SIGNED = re.compile(r"[?&][\w.-]*(sig|token|key|credential|secret|pass|auth)[\w.-]*=", re.I)


def is_remote(path: object) -> bool:
    """Whether it is the text of a URL, other than one of a local file."""
    if not (isinstance(path, str) and "://" in path):
        return False
    return bool(_SCHEME.match(path)) and not _LOCAL.match(path)


def is_web(url: str) -> bool:
    """A web server gives single files: it cannot be listed or written to."""
    return bool(_WEB.match(url))


def without_file_scheme(path: str) -> str:
    """The path that a `file://` URL stands for. Anything else stays as it is."""
    found = _LOCAL.match(path) if "://" in path else None
    return unquote(path[found.end() :]) if found else path


def without_query(path: str) -> str:
    """The part of a path or URL that ends in its file's name."""
    return path.partition("?")[0] if "?" in path and is_web(path) else path


def split_url(url: str) -> tuple[str, str]:
    """Its store, which is its protocol with its bucket or host, and its path there."""
    scheme, _, rest = without_query(url).partition("://")
    user = _USER.match(f"://{rest}", 3)
    host, _, path = rest[len(user[0]) if user else 0 :].partition("/")
    return f"{scheme}://{user[0] if user else ''}{host}", path


def join_url(folder: str, path: str) -> str:
    """A relative path below a folder. No `..` leads out of the folder's store."""
    store, inside = split_url(folder)
    return store + posixpath.normpath("/" + f"{inside}/{path}".lstrip("/")).rstrip("/")


def redacted(text: str) -> str:
    """The text without the users, passwords and queries of the URLs in it."""
    if "://" not in text:
        return text
    return _QUERY.sub(lambda found: found[1] or found[2], _USER.sub("", text))


def has_credentials(text: str) -> bool:
    """Whether a URL in it has a user or is signed, unlike a plain link such as `watch?v=7`."""
    return "://" in text and bool(_USER.search(text) or _SIGNED.search(text))
