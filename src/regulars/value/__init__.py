"""What each customer will spend, whether and when they will order, and who is slipping away.

The estimators load on first use, since they bring scikit-learn with them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
