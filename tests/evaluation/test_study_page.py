import re
from pathlib import Path

from fastsimi import METRICS


def test_the_listener_study_covers_every_metric():
    page = (Path(__file__).parents[2] / "docs" / "listener-study.md").read_text(encoding="utf-8")
    tables = [block for block in page.split("<!-- end -->") if "| ---" in block]
    assert len(tables) == 4
    for table in tables:
        assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == set(METRICS)
