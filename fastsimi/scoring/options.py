"""A metric's options, as a call, a command line or a manifest's cell gives them."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import InputError
from .metric import Metric

#: Values by metric and by option, such as {"simi": {"alpha": 0.9}}.
Options = Mapping[str, Mapping[str, Any]]


def split_name(name: str) -> tuple[str, str]:
    """The metric and the option in a name such as `simi.alpha`."""
    metric, _, option = name.partition(".")
    return _plain(metric), _plain(option)


def _plain(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")


def chosen_options(metrics: Iterable[Metric], given: Options | None) -> dict[str, Any]:
    """A checked instance of each metric's options, or None where it has none."""
    by_name = {metric.name: metric for metric in metrics}
    chosen = {name: m.options() if m.options else None for name, m in by_name.items()}
    if given is None:
        return chosen
    if not isinstance(given, Mapping) or not all(isinstance(v, Mapping) for v in given.values()):
        raise TypeError(f"options must be such as {{'simi': {{'alpha': 0.9}}}}; got {given!r:.60}")
    for spelt, values in given.items():
        if (name := _plain(spelt)) not in by_name:
            raise InputError(
                f"there are options for {spelt!r}, but the metrics are {', '.join(by_name)}"
            )
        chosen[name] = changed_options(by_name[name], chosen[name], values)
    return chosen


def changed_options(metric: Metric, options: Any, values: Mapping[str, Any]) -> Any:
    """`options` with these values. Text is read as a number or as JSON, unless text is expected."""
    changes, typed = {}, False
    for spelt, value in values.items():
        check_option_name(metric, name := _plain(spelt))
        if isinstance(value, str) and not isinstance(getattr(options, name), str):
            value, typed = _parsed(f"{metric.name}.{name}", value), True
        changes[name] = value
    try:
        return dataclasses.replace(options, **changes) if changes else options
    except TypeError as error:  # In text, a wrong type is a wrong value.
        raise (InputError(str(error)) if typed else error) from None


def check_option_name(metric: Metric, name: str) -> None:
    names = [option.name for option in dataclasses.fields(metric.options)] if metric.options else []
    if name not in names:
        others = f", only {', '.join(names)}" if names else ""
        raise InputError(f"{metric.name} has no option {name!r}{others}")


def _parsed(name: str, text: str) -> object:
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        try:
            return float(text.replace(",", "."))  # As a spreadsheet may write it.
        except ValueError:
            raise InputError(f"{name} cannot be {text!r:.60}") from None
