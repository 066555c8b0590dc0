"""Where the paths and URLs in a list may lead. A list is data, and not trusted."""

import os
from pathlib import PurePath, PureWindowsPath

from ..errors import Unscorable
from ..urls import is_remote, join_url, split_url, without_file_scheme


def follow(path: str, origin: str, folder: str, *, allow_urls: bool) -> str:
    """A path of the list at `origin`, whose relative paths start in `folder`.

    Raises `Unscorable` for a URL of another store, and for a local file in a remote list.
    """
    if is_remote(path):
        own = [split_url(place)[0] for place in (origin, folder) if is_remote(place)]
        if allow_urls or split_url(path)[0] in own:
            return path
        raise Unscorable(
            "unreadable",
            f"{path} is not in the store that its list came from. If you trust the list, "
            "let it be fetched with `allow_urls=True`",
        )
    path = without_file_scheme(path)
    if not (is_remote(origin) or is_remote(folder)):
        return path
    path = path.replace("\\", "/")
    if is_remote(folder):
        if not PureWindowsPath(path).anchor:
            return join_url(folder, path)
        if not is_remote(origin):
            return path
    elif PurePath(whole := os.path.normpath(PurePath(folder, path))).is_relative_to(folder):
        return whole
    raise Unscorable(
        "unreadable", f"{path} is local: a remote list may name only files below `audio_root`"
    )
