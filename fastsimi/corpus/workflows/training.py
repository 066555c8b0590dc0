"""Corpora and noise files as material for training a twin HMM."""

import threading
from collections.abc import Iterable, Mapping
from functools import partial

from ...errors import InputError, Unscorable
from ...io.audio.clips import Clip
from ...io.audio.decoder import Channel
from ...signals.signal import Signal
from ...stimuli import NOISE_KINDS
from ...twin.common.material import Noise, Recording
from ..items import Corpus, Item
from ..reading import Reader, check_channel, load
from .mixing_inputs import named_sources


def training_recordings(
    corpus: Corpus, twins: Mapping[str, Corpus], channel: Channel
) -> list[Recording]:
    """Each item with its recorded twins, which have the same key. Any thread may read them."""
    check_channel(channel)
    own = threading.local()

    def read(item: Item) -> Signal:
        if not hasattr(own, "reader"):
            own.reader = Reader(channel=channel)
        signal: Signal = own.reader.signal(item)
        return signal

    keyed = {name: {item.key: item for item in twin} for name, twin in twins.items()}
    for name, items in keyed.items():
        if not any(item.key in items for item in corpus):
            raise InputError(
                f"no key of the twin {name} is in the corpus, {next(iter(items))!r} for one"
            )
    return [
        Recording(
            item.key,
            partial(read, item),
            item.transcript,
            {
                name: partial(read, items[item.key])
                for name, items in keyed.items()
                if item.key in items
            },
        )
        for item in corpus
    ]


def named_noises(given: Iterable[str], channel: Channel) -> dict[str, Noise]:
    """Kinds of noise under their own names, and files under their stems. "none" adds nothing."""
    noises: dict[str, Noise] = {}
    wanted = [noise for noise in given if noise.lower() != "none"]
    for name, noise in named_sources(wanted, "noise").items():
        try:
            noises[name] = noise if noise in NOISE_KINDS else load(Clip(noise), channel).signal
        except Unscorable as failure:
            raise InputError(f"the noise {noise} cannot be used: {failure.reason}") from None
    return noises
