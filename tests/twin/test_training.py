import dataclasses
import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import fastsimi
from fastsimi.kernels.models.mixtures import log_likelihoods
from fastsimi.stimuli import add_noise, white_noise
from fastsimi.twin.words.grammar import _GRAMMAR_WEIGHT, learn_network
from tests.speech import needs_data
from tests.twin import toy
from tests.twin.corpora import transcribed
from tests.twin.toy import FS

SPEECH, TEXTS = toy.corpus(16)
NOISE = white_noise(10 * FS)


def slots_of(model):
    assert not model.network.links
    return [
        {model.vocabulary[word] for *_, word in words}
        for _, words in itertools.groupby(model.network.words, lambda arc: arc[0])
    ]


def test_sentences_of_one_length_give_a_slot_grammar():
    assert slots_of(toy.model()) == list(map(set, toy.SLOTS))


def test_other_sentences_give_a_bigram_that_allows_any_words():
    speech, texts = toy.corpus(slots=False)
    model = fastsimi.train(speech, FS, texts, noises=[])
    unseen = ["café"] * 3 + list(toy.TUNES)
    assert model.recognise(toy.say(unseen, np.random.default_rng(1)), FS) == " ".join(unseen)
    assert model.recognise(NOISE[:FS], FS)  # Never nothing, so that every signal has a score.


def test_a_bigram_is_a_distribution_at_every_point():
    links = np.array(learn_network([[0, 1], [0, 1, 2], [2], [1, 1, 0]], 3).links)
    totals = np.bincount(links[:, 0].astype(int), np.exp(links[:, 2] / _GRAMMAR_WEIGHT))
    np.testing.assert_allclose(totals, np.ones(5))


def test_longer_words_get_more_states():
    model = toy.model()
    states = dict(zip(model.vocabulary, np.diff(model.layout.bounds), strict=True))
    assert states["Dip"] >= 1.5 * states["café"]  # twice as long, and as often said


def test_em_never_lowers_the_likelihood_between_splits():
    steps = []
    model = fastsimi.train(SPEECH, FS, TEXTS, progress=steps.append)
    assert model.conditions == ("clean", "white", "speech-shaped", "babble")
    gains = [
        b.log_likelihood - a.log_likelihood for a, b in itertools.pairwise(steps) if b.iteration > 1
    ]
    assert len(gains) > 30
    assert min(gains) > -1e-5  # the rounding of float32 parameters
    assert steps[-1].components > steps[-1].states


def test_features_that_components_share_give_the_plain_mixture_density():
    mixtures = toy.model().rec[1].mixtures
    assert mixtures.gaussians.distinct == 14
    x = mixtures.means[:: len(mixtures.means) // 50].T.copy()
    parts = norm.logpdf(x, mixtures.means[..., None], mixtures.variances[..., None] ** 0.5)
    parts = parts.sum(axis=1) + np.log(mixtures.weights)[:, None]
    expected = [logsumexp(p, axis=0) for p in np.split(parts, np.cumsum(mixtures.sizes)[:-1])]
    found = log_likelihoods(mixtures.gaussians, np.arange(len(mixtures.sizes)), x)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_the_seed_alone_settles_the_model():
    one, three, other = (
        fastsimi.train(SPEECH, FS, TEXTS, noises="babble", seed=seed, threads=threads)
        for seed, threads in [(4, 1), (4, 3), (5, 1)]
    )
    assert one.fingerprint == three.fingerprint
    assert not np.array_equal(one.rec[1].mixtures.means, other.rec[1].mixtures.means)


def test_the_level_of_an_utterance_does_not_matter():
    levelled = fastsimi.train(SPEECH, FS, TEXTS, noises=[])
    varied = fastsimi.train([x * 4.0**i for i, x in enumerate(SPEECH)], FS, TEXTS, noises=[])
    np.testing.assert_allclose(varied.syn, levelled.syn, atol=1e-4)


def test_unusable_utterances_are_skipped_and_named():
    bad = [np.zeros(FS), np.full(FS, np.nan), SPEECH[0][:100], SPEECH[0], SPEECH[0], SPEECH[0]]
    texts = ["rise", "rise", "rise", "", None, "unheard " * 40]
    with pytest.warns(UserWarning, match="training skipped") as caught:
        model = fastsimi.train(bad + SPEECH, FS, texts + TEXTS, noises=[])
    lines = str(caught[0].message).splitlines()[1:]
    causes = ["silent", "NaN", "under 0.4 s", "no transcript", "no transcript", "takes at least"]
    for index, (line, cause) in enumerate(zip(lines, causes, strict=True)):
        assert line.startswith(f"clean[{index}]")
        assert cause in line
    assert model.fingerprint == fastsimi.train(SPEECH, FS, TEXTS, noises=[]).fingerprint


@pytest.mark.parametrize(
    ("samples", "text"),
    [
        (SPEECH[0], TEXTS[0]),
        (SPEECH[0][2000:6000], "a b c d e f"),  # A frame for each state, and none for silence.
        (np.sin(np.arange(FS) * np.pi / 8), "tone"),  # Every frame is the same.
        (np.pad(SPEECH[0], 3 * FS), TEXTS[0]),
        (np.append(np.zeros(FS), 1), "click"),
    ],
    ids=["one", "crowded", "constant", "padded", "click"],
)
def test_starved_states_stay_usable(samples, text, tmp_path):
    fastsimi.train(samples, FS, text, noises=["white"]).save(tmp_path / "model.npz")
    model = fastsimi.TwinHMM.load(tmp_path / "model.npz")  # which checks every parameter
    assert model.recognise(SPEECH[1], FS) == text
    assert np.isfinite(model.synthesise(SPEECH[1], FS)).all()


def test_recorded_twins_are_a_condition_even_if_they_are_late():
    noisy = [add_noise(x, NOISE, 5, seed=i) for i, x in enumerate(SPEECH)]
    late = [np.concatenate([NOISE[:1500] * 0.03, x]) for x in noisy]
    late[3] = late[3][:5000]
    with pytest.warns(UserWarning, match=r"clean\[3\] in late"):
        model = fastsimi.train(SPEECH, FS, TEXTS, twins={"hall": noisy, "late": late})
    assert model.conditions == ("clean", "hall", "late")
    prompt = fastsimi.train(SPEECH, FS, TEXTS, twins={"hall": noisy})
    only_late = dataclasses.replace(prompt, rec=(model.rec[0], model.rec[2]))
    scores = [fastsimi.blind(noisy, FS, m)["thmm_stoi"] for m in (prompt, only_late)]
    np.testing.assert_allclose(*scores, atol=0.02)
    assert model.recognise(noisy[3], FS) == TEXTS[3]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"noises": ["pink"]}, ValueError, "unknown noise 'pink'"),
        ({"noises": [NOISE]}, TypeError, "by name"),
        ({"noises": {"hum": np.ones(FS)}}, ValueError, "hum is silent"),
        ({"noises": {"hum": NOISE * np.nan}}, ValueError, "hum holds NaN"),
        ({"noises": {"clean": NOISE}}, ValueError, "two conditions"),
        ({"snrs": []}, ValueError, "SNRs"),
        ({"snrs": [np.nan]}, ValueError, "SNRs"),
        ({"seed": -1}, ValueError, "seed"),
        ({"twins": {"hall": SPEECH[:2]}}, ValueError, "holds 2 signals"),
        ({"transcripts": [""] * 16}, ValueError, "none of the 16"),
        (
            {
                "clean": [NOISE] * 16,
                "transcripts": map(" ".join, np.arange(1024).reshape(16, -1).astype(str)),
            },
            ValueError,
            "1024 different words",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:training skipped")
def test_wrong_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        fastsimi.train(**{"clean": SPEECH, "fs": FS, "transcripts": TEXTS, **options})


@needs_data
def test_grid_comes_out_as_its_grammar_and_is_recognised():
    (speech, texts), (dev, said) = transcribed("grid/train"), transcribed("grid/dev")
    model = fastsimi.train(speech[::3], FS, texts[::3], noises=[])
    assert list(map(len, slots_of(model))) == [4, 4, 4, 25, 10, 4]
    heard = " ".join(fastsimi.blind(dev, FS, model)["transcript"]).split()
    assert np.mean(np.array(heard) == " ".join(said).split()) >= 0.95
