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
        store.latency = LATENCY
        yield store.put(f"{bucket}/clean.wav", clean), f"{bucket}/noisy"


def test_small_files(timed, sources):
    def run():
        return score_corpus(find_pairs(*sources), PairScorer(["stoi"]), workers=Workers(count=1))

    summary = timed("1,000 files in S3 at 30 ms a request", "fastsimi", run, rounds=3)
    assert not summary.failed
