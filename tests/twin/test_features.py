import numpy as np
import pytest
from scipy.fft import dct

from fastsimi.signals.signal import Signal
from fastsimi.twin.common.features import analyse, cepstra
from tests.speech import speech_like


def slope(rows):
    padded = np.pad(rows, [(0, 0), (2, 2)], mode="edge")
    return (padded[:, 3:-1] - padded[:, 1:-3] + 2 * (padded[:, 4:] - padded[:, :-4])) / 10


@pytest.mark.parametrize("frames", [1, 2, 3, 7, 8, 9, 15, 16, 17, 100])
def test_features_are_as_the_format_page_defines_them(frames):
    thirdoct = pytest.importorskip("pystoi.utils").thirdoct
    samples = speech_like(2, 10000)[: 129 + 128 * frames]
    windowed = np.lib.stride_tricks.sliding_window_view(samples, 256)[::128] * np.hanning(258)[1:-1]
    power = {size: abs(np.fft.rfft(windowed, size).T) ** 2 for size in (512, 256)}
    bands = [thirdoct(10000, size, 15, 150)[0] @ power[size] for size in power]
    mels = 2595 * np.log10(1 + np.array([60, 4900, *np.arange(257) * 10000 / 512]) / 700)
    edges = np.linspace(mels[0], mels[1], 26)
    mel = (
        np.array([np.interp(mels[2:], edges[i : i + 3], [0, 1, 0]) for i in range(24)]) @ power[512]
    )
    static = dct(np.log(mel / mel.mean() + 1e-5), axis=0)[:13] / np.sqrt(2 * 24)
    static -= static.mean(axis=1, keepdims=True)

    analysis = analyse(Signal(samples, 10000))
    expected = np.sqrt(np.vstack([*bands, (windowed**2).sum(axis=1)]))
    np.testing.assert_allclose(analysis.envelopes, expected, rtol=1e-4)
    np.testing.assert_allclose(analysis.mel[24], power[512][:4].sum(axis=0), rtol=1e-4)
    expected = np.vstack([static, slope(static), slope(slope(static))])
    np.testing.assert_allclose(cepstra(analysis.mel), expected, atol=1e-4)
