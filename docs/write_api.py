"""Rewrites api.md from the docstrings: `python docs/write_api.py`."""

import inspect
from pathlib import Path

import fastsimi
from fastsimi.cli import main

INTRODUCTION = """# API reference

Every public name, with the first paragraph of its docstring. `help(name)` and
`fastsimi COMMAND --help` give the rest, with examples. Names that are not listed here, including
all of `fastsimi.kernels`, may change in any release.
`python docs/write_api.py` writes this page.
"""
MODULES = ("compat", "corpus", "stimuli", "evaluation", "plots", "reference")


def summary(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split())


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def rows(name, thing):
    if not callable(thing):
        yield f"| `{name}` | {', '.join(f'`{item}`' for item in thing)} |"
    elif inspect.isabstract(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        yield f"| `{name}` | {summary(thing)} |"
    else:
        yield f"| `{call(name, thing)}` | {summary(thing)} |"
    for member in vars(thing) if inspect.isclass(thing) else ():
        method = getattr(thing, member, None)
        if not member.startswith("_") and callable(method) and method.__doc__:
            yield f"| `{call(f'{name}.{member}', method)}` | {summary(method)} |"


def page():
    lines = [INTRODUCTION, "## Commands\n", "| Command | Purpose |\n| --- | --- |"]
    lines += [f"| `fastsimi {n}` | {c.get_short_help_str(200)} |" for n, c in main.commands.items()]
    for module in (fastsimi, *(getattr(fastsimi, name) for name in MODULES)):
        lines += [f"\n## `{module.__name__}`\n", "| Name | Purpose |\n| --- | --- |"]
        for name in module.__all__:
            if name not in MODULES:
                lines += rows(name, getattr(module, name))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), "utf-8")
