"""Fast prediction of speech intelligibility. `__init__.pyi` lists the public names."""

import lazy_loader

__version__ = "0.3.0.dev1"

# Names load on first use, which keeps Numba's import away from `fastsimi --help`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
