"""No score changes unnoticed. A change on purpose needs an upgrade step in the changelog."""

import numpy as np
import pytest

import fastsimi
from tests.frozen.cases import RATES, frozen, scores


@pytest.mark.parametrize("fs", RATES)
def test_scores_are_those_frozen(fs):
    stored = {name: values for name, values in frozen().items() if name.endswith(f" at {fs}")}
    found = {f"{name} at {fs}": column for name, column in scores(fs).items()}
    assert set(found) == set(stored), "run: python -m tests.frozen.cases"
    assert {f"{name} at {fs}" for name in fastsimi.METRICS} <= set(stored)
    for name, values in stored.items():
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-5, err_msg=name)
