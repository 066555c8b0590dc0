"""`fastsimi metrics`"""

import dataclasses
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..scoring.metric import Metric


@click.command()
def metrics() -> None:
    """List each metric: its range, its options, its needs and what it was checked against.

    Choose among them with -m, and set their options with --set.

    \b
    Example:
      fastsimi metrics
      fastsimi score clean/ enhanced/ -m stoi,csii_mid,ncm
    """
    from ..metrics.registry import METRICS
    from ..scoring.metric import Takes

    lines = ["For `fastsimi score`, which compares with the clean signal:\n"]
    lines += [_entry(m, "a clean signal with ") for m in METRICS.values() if Takes.PAIR in m.takes]
    lines.append("For `fastsimi blind`, which needs no clean signal:\n")
    lines += [_entry(m, "") for m in METRICS.values() if Takes.PAIR not in m.takes]
    click.echo("\n".join(lines), nl=False)


def _entry(metric: "Metric", subject: str) -> str:
    better = "higher" if metric.higher_is_better else "lower"
    defaults = dataclasses.asdict(metric.options()) if metric.options else {}
    facts = {
        "range": f"{metric.low:g} to {metric.high:g}; {better} is better; "
        f"silence scores {metric.silent:g}",
        "gain": "matters" * metric.gain_matters,
        "options": ", ".join(f"{name}={value}" for name, value in defaults.items()),
        "further columns": ", ".join(metric.outputs),
        "needs": subject + metric.needs,
        "checked against": metric.checked_against,
    }
    lines = [f"  {label:<17}{text}\n" for label, text in facts.items() if text]
    return f"{metric.name:<12}{metric.summary}\n" + "".join(lines)
