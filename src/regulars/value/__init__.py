"""What each customer will spend, whether and when they will order, and who is slipping away.

The estimators load on first use, since they bring scikit-learn with them.
"""

from importlib import import_module

_HOMES = {"BGNBD": "estimators", "GammaGamma": "estimators", "ParetoNBD": "estimators", "summarise": "summary"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'regulars.value' has no attribute {name!r}")
    return getattr(import_module(f"regulars.value.{_HOMES[name]}"), name)
