import numpy as np
import pytest

from fastsimi import InputError
from fastsimi.evaluation import (
    Logistic,
    WordsMapping,
    predict_thresholds,
    speech_reception_threshold,
    threshold_shift,
)

SNRS = np.arange(-20.0, 11, 3)
KJEMS = Logistic(a=-4 * 0.151, b=4 * 0.151 * -7.3)  # Of the SNR itself: 50 % at -7.3 dB.


@pytest.mark.parametrize("sign", [1, -1])
def test_a_psychometric_curve_gives_back_its_threshold(sign):
    curve = Logistic(sign * KJEMS.a, KJEMS.b)
    snrs, scores = np.r_[SNRS[::-1], SNRS, 0], sign * np.r_[SNRS[::-1] + 1, SNRS - 1, np.nan]
    assert speech_reception_threshold(snrs, scores, curve) == pytest.approx(-7.3)
    higher = speech_reception_threshold(snrs, scores, curve, target=0.8)
    assert higher == pytest.approx(-7.3 + np.log(4) / (4 * 0.151))


def test_a_threshold_is_the_last_crossing_and_never_extrapolated():
    assert speech_reception_threshold([0, 1, 2, 3], [-1, 1, -1, 3], Logistic(-1, 0)) == 2.25
    assert np.isnan(speech_reception_threshold(SNRS, SNRS + 50, KJEMS))
    assert np.isnan(speech_reception_threshold(SNRS, SNRS - 50, KJEMS))
    assert np.isnan(speech_reception_threshold(SNRS, SNRS, Logistic(0, 1)))
    with pytest.raises(InputError, match="two SNRs"):
        speech_reception_threshold([0, 0], [1, 2], KJEMS)


@pytest.mark.parametrize("shift", [-6, 0, 9])
def test_a_shifted_curve_gives_its_shift(shift):
    found = threshold_shift(SNRS, KJEMS(SNRS), KJEMS(SNRS - shift), plain_threshold_db=-3)
    assert found == pytest.approx(shift)


def test_a_shift_is_undefined_if_the_metric_never_recovers():
    assert np.isnan(threshold_shift(SNRS, KJEMS(SNRS), KJEMS(SNRS) / 2, plain_threshold_db=-3))


def test_each_sweep_of_a_table_gets_a_threshold_or_a_reason():
    offsets = {"plain": 0, "worse": -4, "easy": 50, "hopeless": -50}
    table = {
        "processing": [*np.repeat(list(offsets), len(SNRS)), "quiet"],
        "snr_db": [*np.tile(SNRS, 4), None],
        "level": [*np.add.outer(list(offsets.values()), SNRS).ravel(), 3],
    }
    rows = predict_thresholds(table, WordsMapping({"level": KJEMS, "absent": KJEMS}))
    assert [row.srt_db for row in rows[:2]] == pytest.approx([-7.3, -3.3])
    assert [row.status for row in rows[2:]] == ["below_sweep", "above_sweep", "too_few_snrs"]
