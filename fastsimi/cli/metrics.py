"""`fastsimi metrics`"""

import click


def _entry(name: str, summary: str, span: tuple[float, float], needs: str, checked: str) -> str:
    return (
        f"{name:<12}{summary}\n"
        f"  range            {span[0]:g} to {span[1]:g}\n"
        f"  needs            {needs}\n"
        f"  checked against  {checked}\n"
    )


@click.command()
def metrics() -> None:
    """List each metric: its range, its needs and what it was checked against.

    Higher is more intelligible for all of them. Choose among them with -m.

    \b
    Example:
      fastsimi metrics
      fastsimi score clean/ enhanced/ -m stoi,csii_mid,ncm
    """
    from ..metrics.registry import METRICS
    from ..twin.common.compare import TWIN_METRICS

    lines = ["For `fastsimi score`, which compares with the clean signal:\n"]
    for metric in METRICS.values():
        span, needs = (metric.low, metric.high), f"a clean signal with {metric.needs}"
        lines.append(_entry(metric.name, metric.summary, span, needs, metric.checked_against))
    lines.append("For `fastsimi blind`, which needs no clean signal:\n")
    for name in TWIN_METRICS:
        metric = METRICS[name.removeprefix("thmm_")]
        lines.append(
            _entry(
                name,
                f"{metric.name.upper()} against the speech that a twin HMM synthesises",
                (metric.low, metric.high),
                f"a twin HMM, and {metric.needs}",
                "hmmlearn, for the HMM's arithmetic only; not its authors' code",
            )
        )
    lines.append(
        _entry(
            "blind_stoi",
            "An estimate of true STOI, calibrated from a twin HMM's evidence",
            (0, 1),
            "the built-in model, or one trained without transcripts",
            "stoi, on speech held out from training",
        )
    )
    click.echo("\n".join(lines), nl=False)
