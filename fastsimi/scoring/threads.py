"""Spreading a batch over the cores that this process may use."""

import contextlib
import functools
import itertools
import math
import numbers
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar

from ..errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def _quota_cores(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> float:
    """The tightest CPU quota on this process's control groups and their parents, in cores."""
    quotas = [math.inf]
    with contextlib.suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            if controllers and "cpu" not in controllers.split(","):
                continue
            group = PurePosixPath(path.lstrip("/"))
            # The list may be in another order than the mount's name, to which "cpu" is a link.
            mounts = {controllers, "cpu", "cpu,cpuacct"} if controllers else {""}
            for mount, level in itertools.product(mounts, (group, *group.parents)):
                folder = root / mount / level
                # A missing file, or "max", means that this level sets no quota.
                with contextlib.suppress(OSError, ValueError):
                    text = " ".join((folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        quotas.append(quota / period)
    return min(quotas)


def usable_threads(threads: int | None = None) -> int:
    """`threads` if given, else the least of the affinity, the quota and `OMP_NUM_THREADS`."""
    if threads is not None:
        if isinstance(threads, bool) or not isinstance(threads, numbers.Integral):
            raise TypeError(f"threads must be a whole number or None; got {threads!r}")
        if threads < 1:
            raise InputError(f"threads must be at least 1, or None for all cores; got {threads}")
        return int(threads)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    limit = int(asked) if asked.isdecimal() and int(asked) else math.inf
    return math.ceil(min(cores or 1, _quota_cores(), limit))


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None
) -> list[Result]:
    """`[function(item) for item in items]` on several threads.

    The threads live only for the call, so a fork finds no pool to inherit. The calling thread works
    too, and so meets Ctrl-C within one item; the others then stop after theirs.
    """
    count = 1 if threads is None and len(items) < 2 else min(usable_threads(threads), len(items))
    if count <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    tickets = itertools.count()

    def work() -> None:
        try:
            while not errors and (index := next(tickets)) < len(items):
                results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)

    helpers = [threading.Thread(target=work, name="fastsimi") for _ in range(count - 1)]
    try:
        for helper in helpers:
            helper.start()
        work()
        for helper in helpers:
            if not errors:
                helper.join()
    except BaseException as error:
        errors.append(error)
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
