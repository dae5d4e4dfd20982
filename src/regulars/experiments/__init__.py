"""Randomised tests: who gets which arm, how many people are needed, and what the arms' results show."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
