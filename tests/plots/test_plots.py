import numpy as np
import pytest

import fastsimi
from fastsimi.evaluation import evaluate
from fastsimi.plots import plot_evaluation, plot_simi, save_figure
from tests.speech import synthetic_pair

pytest.importorskip("matplotlib")


def information_lost(detail):
    (axes,) = (axes for axes in plot_simi(detail).axes if "Information" in axes.get_title("left"))
    return axes.images[0].get_array()


def test_the_information_lost_adds_up_to_the_score():
    detail = fastsimi.simi_detail(*synthetic_pair(snr_db=-5), 16000)
    assert information_lost(detail).mean() == pytest.approx(100 - 500 * detail.score, abs=1e-3)


def test_a_long_recording_is_thinned_and_silence_loses_everything():
    clean, _ = synthetic_pair(seconds=40)
    lost = information_lost(fastsimi.simi_detail(clean, 0 * clean, 16000))
    assert (lost.shape, lost.min()) == ((15, 2000), 100)


def test_each_metric_gets_its_points_and_its_curve(tmp_path):
    words = np.linspace(0.1, 0.9, 8)
    scores = {"key": range(8), "rough": words + np.sin(np.arange(8)) / 5, "smooth": 9 * words}
    result = evaluate(scores, {"key": range(8), "score": words})
    figure = plot_evaluation(result)
    assert [axes.get_xlabel() for axes in figure.axes] == ["smooth", "rough"]
    curve, points = figure.axes[0].lines
    assert points.get_xydata() == pytest.approx(np.c_[9 * words, 100 * words])
    assert curve.get_ydata() == pytest.approx(100 * result.ranking[0].curve(curve.get_xdata()))
    with pytest.raises(fastsimi.InputError, match=r"\.png"):
        save_figure(figure, tmp_path / "fit.txt")
