"""Draws the README's chart from the table in docs/speed.md: `python -m benchmarks.chart`."""

import re
from pathlib import Path

import numpy as np

from fastsimi.plots.figure import new_figure

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(r"^\| (E?STOI, \S+ kHz) \|.* pystoi: ([\d.]+); batch-pystoi: ([\d.]+) \|", re.M)


def main():
    rows = ROW.findall((DOCS / "speed.md").read_text("utf-8"))
    rows.sort(key=lambda row: (row[0].startswith("E"), float(row[0].split()[1])))
    cases, over_pystoi, over_batch = zip(*rows, strict=True)
    ours = np.array(over_pystoi, float)
    bars = {
        "fastsimi": (ours, "#1b6ca8"),
        "batch-pystoi": (ours / np.array(over_batch, float), "#e0a030"),
        "pystoi": (np.ones_like(ours), "#909090"),
    }
    figure = new_figure(7, 3.6)
    axes = figure.subplots()
    for place, (name, (speeds, colour)) in enumerate(bars.items()):
        rows = np.arange(len(cases)) + 0.28 * (place - 1)
        drawn = axes.barh(rows, speeds, 0.26, color=colour, label=name)
        axes.bar_label(drawn, fmt="{:.0f}" if place == 0 else "{:.1f}", padding=3, fontsize=8)
    axes.set_yticks(range(len(cases)), cases)
    axes.invert_yaxis()
    axes.set_xlabel("Times pystoi's speed, on one core")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(DOCS / "images/speed.png", dpi=110)


if __name__ == "__main__":
    main()
