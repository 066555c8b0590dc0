"""Scoring small files in an S3 store that takes 30 ms to answer each request."""

import pytest

from fastsimi.corpus import PairScorer, Workers, find_pairs, score_corpus
from tests.corpora import encode, pair
from tests.stores import s3_server

FILES, LATENCY = 1000, 0.03


@pytest.fixture(scope="module")
def sources():
    with s3_server() as store:
        bucket, (clean, noisy) = store.bucket(), map(encode, pair("a"))
        for number in range(FILES):
            store.put(f"{bucket}/noisy/{number:04}.wav", noisy)
        rows = "".join(f"clean.wav,noisy/{number:04}.wav\n" for number in range(FILES))
        store.latency = LATENCY
        yield {
            "under a prefix": (store.put(f"{bucket}/clean.wav", clean), f"{bucket}/noisy"),
            "in a manifest": (store.put(f"{bucket}/pairs.csv", f"clean,degraded\n{rows}"),),
        }


@pytest.mark.parametrize("kind", ["under a prefix", "in a manifest"])
def test_small_files(timed, sources, kind):
    def run():
        corpus = find_pairs(*sources[kind])
        return score_corpus(corpus, PairScorer(["stoi"]), workers=Workers(count=1))

    summary = timed(f"{FILES:,} files {kind}, in S3 at 30 ms a request", "fastsimi", run, rounds=3)
    assert (summary.rows, summary.failed) == (FILES, 0)
