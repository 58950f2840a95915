"""Real MultiKueue clusters for each pytest test. What is named in `__all__` is the whole public API.

Names load on first use, so that the pytest plugin costs nothing to a run that uses no fleet.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
