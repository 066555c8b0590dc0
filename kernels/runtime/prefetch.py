"""Asking for memory at an even pace, which hides the wait for it behind some loop's arithmetic."""

from .jit import inline
from .vector import FULL, LANES, prefetch

#: An address and a size, in bytes.
Memory = tuple[int, int]
#: The next address to ask for, and the bytes from each to the next.
Prefetcher = tuple[int, int]


@inline
def spread(memory: Memory, steps: int) -> Prefetcher:
    return memory[0], memory[1] // (steps + 1) + 1


@inline
def advance(ahead: Prefetcher) -> Prefetcher:
    prefetch(ahead[0])
    if FULL > LANES:  # A step then does twice the work.
        prefetch(ahead[0] + (ahead[1] >> 1))
    return ahead[0] + ahead[1], ahead[1]
