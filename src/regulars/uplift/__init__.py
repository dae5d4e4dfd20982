"""Whom to mail: learn from a randomised campaign whose buying a mailing changes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
