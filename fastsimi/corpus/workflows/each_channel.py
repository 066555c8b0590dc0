"""A corpus of the channels of another's recordings."""

from collections.abc import Iterator
from functools import lru_cache

from ...errors import Unscorable
from ...io.audio.decoder import Channel
from ..cutting import count_channels
from ..items import Corpus, Item, Recording
from ..reading import Reader, check_channel


def by_channel(corpus: Corpus, channel: Channel) -> tuple[Corpus, Channel]:
    """For "all", an item for each channel, and the choice that is then left to make.

    A mono recording, or one that cannot be read, stays as it is.
    """
    check_channel(channel, each=True)
    if channel != "all":
        return corpus, channel
    reader = Reader()

    @lru_cache(1024)  # The segments of a file all have its channels.
    def count(whole: Recording) -> int:
        try:
            return count_channels(reader.clips(Item("", whole))[0])
        except Unscorable:
            return 1

    def split(item: Item) -> Iterator[Item]:
        audio = None if item.problem else item.degraded
        channels = count(audio._replace(start=0.0, end=None, maybe_cut=False)) if audio else 1
        if channels == 1:
            yield item
            return
        for number in map(str, range(channels)):
            degraded, clean = (
                side and side._replace(channel=side.channel or number)
                for side in (item.degraded, item.clean)
            )
            yield item._replace(key=f"{item.key}#ch{number}", degraded=degraded, clean=clean)

    return corpus._with(
        (part for item in corpus for part in split(item)), list(corpus.kept)
    ), "auto"
