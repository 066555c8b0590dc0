"""A corpus of the windows of another's recordings, to find their bad stretches."""

from collections.abc import Iterator

from ...errors import InputError, Unscorable
from ...io.audio.clips import Clip, open_audio
from ...signals.limits import MAX_RATE, MIN_RATE
from ...signals.windows import check_window, windows
from ..items import Corpus, Item
from ..reading import Reader

WINDOW_COLUMNS = ("recording", "start_s", "end_s")


def in_windows(corpus: Corpus, seconds: float) -> Corpus:
    """An item for each window of each recording, with `recording`, `start_s` and `end_s`.

    Times count from the start of the file, even for a segment of it. A recording whose length
    cannot be read stays one item, whose row will say why.

    >>> from fastsimi.corpus import find_recordings
    >>> from fastsimi.stimuli import demo_sentences
    >>> [item.key for item in in_windows(find_recordings(demo_sentences()[0].path), 1.0)][:2]
    ['ferry@0.000', 'ferry@1.000']
    """
    seconds, reader = check_window(seconds), Reader()
    if corpus.paired:
        raise InputError("windows are for blind scoring: list the audio with find_recordings")

    def cut(item: Item) -> Iterator[Item]:
        clip, length, fs = _measure(item, reader)
        if not (item.degraded and length and MIN_RATE <= fs <= MAX_RATE):
            yield item._replace(kept=(item.key, None, None, *item.kept))
            return
        origin = round(clip.start * fs)
        for first, last in windows(length, fs, seconds):
            start, end = (origin + first) / fs, (origin + last) / fs
            # The last window ends as its recording does, whatever the header said.
            until = end if last < length else clip.end
            part = item.degraded._replace(start=start, end=until, in_samples=False, maybe_cut=False)
            yield Item(
                f"{item.key}@{start:.3f}",
                part,
                kept=(item.key, start, end, *item.kept),
                options=item.options,
            )

    kept = [
        *WINDOW_COLUMNS,
        *(f"input_{name}" if name in WINDOW_COLUMNS else name for name in corpus.kept),
    ]
    return corpus._with((window for item in corpus for window in cut(item)), kept)


def _measure(item: Item, reader: Reader) -> tuple[Clip, int, int]:
    """The clip of an item, with its samples and its rate, or zeros."""
    try:
        with open_audio(clip := reader.clips(item)[0]) as decoder:
            return clip, decoder.count_frames(), decoder.fs
    except Unscorable:
        return Clip(b""), 0, 0
