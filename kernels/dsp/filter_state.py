"""The memory of four recursive filter sections in a row, with a band in each lane."""

from ..runtime.jit import inline
from ..runtime.vector import Vector, absolute, splat, where_greater

#: The two values that a second-order section carries from one sample to the next.
Section = tuple[Vector, Vector]
Cascade = tuple[Section, Section, Section, Section]

# In digital silence a filter rings down into subnormal numbers, on which many processors crawl.
_DIED_AWAY = 1e-15
#: Added to a sum of squares, it keeps that normal too.
TINY_POWER = 1e-36


@inline
def at_rest() -> Cascade:
    section = splat(0.0), splat(0.0)
    return section, section, section, section


@inline
def _flushed(section: Section) -> Section:
    size = absolute(section[0]) + absolute(section[1])
    return (
        where_greater(size, _DIED_AWAY, section[0], 0.0),
        where_greater(size, _DIED_AWAY, section[1], 0.0),
    )


@inline
def flushed(state: Cascade) -> Cascade:
    """The state, with zeros where the ringing has died away. Call it every 100 samples or so."""
    return _flushed(state[0]), _flushed(state[1]), _flushed(state[2]), _flushed(state[3])
