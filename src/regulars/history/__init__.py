"""A shop's orders: the rows that it keeps from its exports, and the clean lines that every analysis reads."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
