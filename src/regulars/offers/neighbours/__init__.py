"""Nearest-neighbour filtering, after Johansson and Savinainen (2015), and the sparse kernel under it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
