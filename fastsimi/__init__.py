"""Fast prediction of speech intelligibility. `__init__.pyi` lists the public names."""

from importlib import import_module

import lazy_loader

# Names load on first use, which keeps Numba's import away from `fastsimi --help`.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    return _load(name)
