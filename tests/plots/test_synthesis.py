import numpy as np
import pytest

from fastsimi.plots import plot_synthesis, save_figure
from fastsimi.stimuli import add_noise, white_noise
from tests.twin import toy

pytest.importorskip("matplotlib")


def test_the_synthesised_panel_is_nearer_the_clean_one_than_the_degraded_is(tmp_path):
    (speech,), (text,) = toy.corpus(1, seed=2)
    noisy = add_noise(speech, white_noise(50000), 0)
    figure = plot_synthesis(speech, noisy, toy.FS, toy.model())
    clean, synthesised, degraded = (a.images[0].get_array().clip(-50) for a in figure.axes[:3])
    assert np.abs(synthesised - clean).mean() < np.abs(degraded - clean).mean() / 2
    assert text in figure.axes[1].get_title("left")
    save_figure(figure, tmp_path / "bands.png")
    assert len(plot_synthesis(None, noisy, toy.FS, toy.model()).axes) == len(figure.axes) - 1
