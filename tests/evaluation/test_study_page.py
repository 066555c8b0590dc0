import re
from pathlib import Path

from fastsimi import METRICS
from fastsimi.scoring.metric import Takes


def test_the_listener_study_covers_every_metric():
    page = (Path(__file__).parents[2] / "docs" / "listener-study.md").read_text(encoding="utf-8")
    tables = [block for block in page.split("<!-- end -->") if "| ---" in block]
    assert len(tables) == 4
    paired = {name for name, metric in METRICS.items() if Takes.PAIR in metric.takes}
    for table in tables:
        assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == paired
