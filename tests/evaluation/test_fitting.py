import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit
from scipy.stats import kendalltau, pearsonr

from fastsimi import InputError
from fastsimi.evaluation import Logistic, fit_logistic, rank_metrics
from fastsimi.evaluation.agreement import Agreement


def listening_test(count=40, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.uniform(0, 0.2, count)
    return scores, np.clip(Logistic(-50, 4)(scores) + rng.normal(0, noise, count), 0, 1)


def scipy_fit(scores, words):
    return Logistic(*curve_fit(lambda x, a, b: expit(-a * x - b), scores, words, (-50, 4))[0])


def rmse(predicted, words):
    return np.sqrt(np.mean((predicted - words) ** 2))


@pytest.mark.parametrize("gain", [1e-20, 1, -1, 300, -1e20])
@pytest.mark.parametrize("offset", [0, -7, 1e6])
def test_the_fit_is_scipy_s_on_any_scale(gain, offset):
    scores, words = listening_test()
    moved = gain * (scores + offset)
    expected = scipy_fit(scores, words)(scores)
    assert fit_logistic(moved, words)(moved) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_no_curve_on_a_fine_grid_fits_better(seed):
    scores, words = listening_test(6 + seed, noise=0.02 * (seed % 15), seed=seed)
    slopes = np.r_[np.geomspace(1, 2000, 60), -np.geomspace(1, 2000, 60)][:, None, None]
    grid = expit(slopes * (scores - np.linspace(-0.1, 0.3, 200)[:, None]))
    best = np.sqrt(((grid - words) ** 2).mean(axis=2).min())
    assert rmse(fit_logistic(scores, words)(scores), words) <= best + 1e-6


def test_a_wild_score_or_a_step_does_not_upset_the_fit():
    scores, words = listening_test()
    wild = fit_logistic(np.r_[scores, 1e9], np.r_[words, 1])
    assert wild == pytest.approx(scipy_fit(scores, words), rel=1e-4)
    assert fit_logistic(scores, scores > 0.1)(scores) == pytest.approx(1.0 * (scores > 0.1))


@pytest.mark.parametrize("count", [4, 7, 8, 9, 33, 200])
def test_resampled_figures_are_scipy_s_with_ties(count):
    rng = np.random.default_rng(count)
    log_odds = rng.normal(size=count).round(1)
    words = expit(log_odds + rng.normal(size=count)).round(1)
    counts = rng.integers(0, 4, (5, count))
    counts[:, :4] += 1
    figures = Agreement(log_odds, words, np.arange(len(words)))(counts.T.astype(np.int32))
    for found, drawn in zip(figures.T, counts, strict=True):
        x, y = expit(log_odds).repeat(drawn), words.repeat(drawn)
        assert found == pytest.approx([pearsonr(x, y)[0], rmse(x, y), kendalltau(x, y)[0]])


@pytest.mark.parametrize(("count", "pooled"), [(40, False), (11, True)])
def test_cross_validation_follows_the_paper(count, pooled):
    scores, words = listening_test(count)
    folds = np.array_split(np.random.default_rng(3).permutation(count), 4)
    unseen = np.empty(count)
    for fold in folds:
        unseen[fold] = scipy_fit(np.delete(scores, fold), np.delete(words, fold))(scores[fold])
    parts = [(unseen, words)] if pooled else [(unseen[fold], words[fold]) for fold in folds]
    expected = np.mean([(pearsonr(*p)[0], rmse(*p), kendalltau(*p)[0]) for p in parts], axis=0)
    (found,) = rank_metrics({"simi": scores}, words, seed=3)
    figures = [found.cv_pearson.value, found.cv_rmse.value, found.cv_kendall.value]
    assert figures == pytest.approx(expected, abs=1e-5)


def test_intervals_match_a_plain_bootstrap():
    scores, words = listening_test(60)
    (found,) = rank_metrics({"simi": scores}, words)
    draws = np.random.default_rng(9).integers(60, size=(4000, 60))
    plain = pearsonr(found.curve(scores)[draws], words[draws], axis=1)[0]
    low, high = np.percentile(plain, [2.5, 97.5])
    assert found.pearson[1:] == pytest.approx((low, high), abs=0.1 * (high - low))


def test_metrics_are_ranked_whichever_way_they_point_and_by_seed():
    scores, words = listening_test()
    noise = np.random.default_rng(1).normal(size=40)
    metrics = {"chance": noise, "fair": scores + 0.03 * noise, "distance": -scores}
    ranking = rank_metrics(metrics, words)
    assert [entry.metric for entry in ranking] == ["distance", "fair", "chance"]
    assert ranking[0].kendall.value > 0.7
    assert ranking[2].cv_pearson.low < 0
    assert ranking == rank_metrics(metrics, words) != rank_metrics(metrics, words, seed=1)


@pytest.mark.parametrize(
    ("scores", "words", "message"),
    [
        (range(5), np.linspace(0, 1, 5), "too few conditions.* at least 6, and there are 5"),
        (np.full(8, 0.3), np.linspace(0, 1, 8), "simi is constant"),
        (range(8), np.ones(8), "listeners' score is constant"),
        (range(8), np.linspace(0, 100, 8), "fractions"),
        (range(9), np.linspace(0, 1, 8), "shapes"),
        (np.r_[1:8, np.nan], np.linspace(0, 1, 8), "simi holds NaN"),
    ],
)
def test_what_cannot_be_fitted_is_named(scores, words, message):
    with pytest.raises(InputError, match=message):
        rank_metrics({"simi": scores}, words)
