"""Requests to object stores. This is the only module that uses fsspec, and only once it must."""

import errno
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..errors import InputError
from ..urls import is_web, redacted

_CONNECTIONS = 64  # To S3, for each process. botocore's 10 would hold up reading ahead.
_S3 = ("s3", "s3a")
_FLAT = (*_S3, "gs", "gcs", "az", "abfs")
# What stores call the field that changes with an object's content, the best first.
_VERSIONS = ("ETag", "etag", "blob_id", "mtime", "LastModified", "Last-Modified", "created")
_HTTP_ERRORS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}

# A forked worker must never finalise its parent's clients, whose sockets it shares.
_clients: dict[int, Any] = {}


class Stamp(NamedTuple):
    """An object's size, and a number that changes with its content."""

    size: int
    version: int


FOLDER = Stamp(-1, 0)


class StoreError(OSError):
    """A request failed. The library's own text is left out, since it may quote credentials."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


def store_error(url: str, cause: str, number: int = errno.EIO) -> StoreError:
    """The error of an object, named without its credentials."""
    return StoreError(number, cause, redacted(url))


class _Memory(NamedTuple):
    stamps: dict[str, Stamp | None]
    listings: dict[str, dict[str, Stamp]]


_memory: ContextVar[_Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Within this, a store is asked only once about each object and each folder."""
    token = _memory.set(_Memory({}, {}))
    try:
        yield
    finally:
        _memory.reset(token)


def look_up(url: str, *, anew: bool = False) -> Stamp | None:
    """An object's stamp, `FOLDER`, or None if the store says that there is no such thing."""
    stamps, listings = (not anew and _memory.get()) or _Memory({}, {})
    folder, _, name = url.rpartition("/")
    if folder in listings and url not in stamps:
        return listings[folder].get(name)
    if url not in stamps:
        try:
            with _request(url) as (store, path):
                store.invalidate_cache()
                info = store.info(path)
        except StoreError as error:
            if error.errno != errno.ENOENT:
                raise
            info = None
        if info and info["size"] is None:
            raise store_error(url, "its server does not tell its size")
        stamps[url] = info and _stamp(info)
    return stamps[url]


def look_up_together(urls: Sequence[str]) -> None:
    """Ask about many objects at a time, so that `look_up` remembers them."""
    from concurrent.futures import ThreadPoolExecutor  # It would slow the start of every command.

    memory = _memory.get()
    with ThreadPoolExecutor(_CONNECTIONS // 2, "fastsimi", _memory.set, (memory,)) as pool:
        for _ in pool.map(look_up, urls if memory else ()):
            pass


def list_objects(folder: str) -> dict[str, Stamp]:
    """All objects below a folder, by their paths from it. A listing is whole, or it raises."""
    stamps, listings = _memory.get() or _Memory({}, {})
    if folder not in listings:
        if is_web(folder):
            raise InputError(f"{folder} cannot be listed: name single files, or a list of them")
        # fsspec's own walk would pass over folders that it cannot list. Flat stores need none.
        options = {} if _protocol(folder) in _FLAT else {"on_error": "raise"}
        with _request(folder) as (store, path):
            store.invalidate_cache()
            found = store.find(path, detail=True, **options)
            store.invalidate_cache()
        start = path.rstrip("/") + "/"
        listings[folder] = {
            name.removeprefix(start): _stamp(info)
            for name, info in found.items()
            # Consoles make an empty object, whose name ends in a slash, for each folder.
            if name.startswith(start) and not name.endswith("/") and info["type"] != "directory"
        }
        for name, stamp in listings[folder].items():
            if "/" in name:
                stamps[f"{folder}/{name}"] = stamp
                stamps[f"{folder}/{name.partition('/')[0]}"] = FOLDER
    return listings[folder]


def matching(folder: str, wildcard: str) -> list[str]:
    """The objects below a folder that a wildcard matches, or that lie in a folder that it does."""
    names = list_objects(folder)
    from fsspec.utils import glob_translate

    whole = glob_translate(re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", wildcard))
    fits = re.compile(whole[:-2] + r"(?:/|\Z)").match  # In place of its own end, `\Z`.
    hidden_too = "/." in f"/{wildcard}"
    return [n for n in names if (found := fits(n)) and (hidden_too or "/." not in f"/{found[0]}")]


def read_range(url: str, start: int, end: int) -> bytes:
    """The bytes from `start` to `end`, or to the object's end if that comes before."""
    with _request(url) as (store, path):
        return bytes(store.cat_file(path, start=start, end=end))


def read_stamped(url: str, start: int, end: int) -> tuple[bytes, Stamp] | None:
    """`read_range` and `look_up` in one request, from a store that can answer both."""
    if _protocol(url) not in _S3:
        return None
    with _request(url) as (store, path):
        from fsspec.asyn import sync

        bucket, key, version = store.split_path(path)
        if version:
            return None
        asked = {"Bucket": bucket, "Key": key, "Range": f"bytes={start}-{end - 1}"}
        answer = store.call_s3("get_object", **asked, **store.req_kw)
        content = sync(store.loop, answer["Body"].read)
        size = int(answer["ContentRange"].rpartition("/")[2])
    whole = len(content) == min(end, size) - start
    return (content, _stamp({**answer, "type": "file", "size": size})) if whole else None


def upload(file: str | os.PathLike[str], url: str) -> None:
    """Put a local file in a store, where it appears whole or not at all."""
    with _request(url) as (store, path):
        store.put_file(os.fspath(file), path)


def remove(url: str) -> None:
    """Delete one object."""
    with _request(url) as (store, path):
        store.rm_file(path)


def _protocol(url: str) -> str:
    return url.partition("://")[0].lower()


def _stamp(info: dict[str, Any]) -> Stamp:
    if info["type"] == "directory":
        return FOLDER
    version = next((info[name] for name in _VERSIONS if info.get(name)), "")
    return Stamp(info["size"], zlib.crc32(str(version).strip('"').encode()))


@contextmanager
def _request(url: str) -> Iterator[tuple[Any, str]]:
    """A URL's file system in this process, and its path there."""
    fsspec, protocol = _fsspec_for(url), _protocol(url)
    options = {}
    if protocol in _S3:
        own = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"max_pool_connections": _CONNECTIONS, **own}
    try:
        store, path = fsspec.url_to_fs(protocol + url[len(protocol) :], **options)
        if store.async_impl:
            _clients[id(store)] = store
        yield store, path
    except Exception as error:
        raise _described(url, error) from None


def _fsspec_for(url: str) -> Any:
    if "::" in url:  # A link of a chain could be any store, or a local file.
        raise InputError(f"{url} is a chained URL, which cannot be used: name the object itself")
    protocol = _protocol(url)
    extra = f"pip install 'fastsimi[{'s3' if protocol in _S3 else 'storage'}]'"
    try:
        import fsspec
    except ImportError:
        raise InputError(f"{protocol}:// needs fsspec: {extra}") from None
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        advice = extra if protocol in _S3 or is_web(url) else error
        raise InputError(f"{protocol}:// needs another package: {advice}") from None
    except ValueError:
        raise InputError(f"{url}: fsspec knows no protocol {protocol!r}") from None
    return fsspec


def _described(url: str, error: BaseException) -> StoreError:
    if is_web(url):  # fsspec reports any failure of a web server as a missing file.
        error = error.__cause__ or error
    status = getattr(error, "status", None)
    if isinstance(answer := getattr(error.__cause__, "response", None), dict):  # From S3.
        status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
    number = _HTTP_ERRORS.get(status) if isinstance(status, int) else None
    if isinstance(error, FileNotFoundError | PermissionError):
        number = errno.ENOENT if isinstance(error, FileNotFoundError) else errno.EACCES
    if number:
        return store_error(url, os.strerror(number), number)
    cause = type(error.__cause__ or error).__name__
    return store_error(url, f"the request failed ({f'HTTP {status}' if status else cause})")
