"""Regulars: from a shop's order export to segments, forecasts, offers, mailing lists and verdicts.

The public names are listed in `__init__.pyi`. Each loads on first use, so that importing the package is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
