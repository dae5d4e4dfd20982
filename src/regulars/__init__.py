"""Regulars: from a shop's order export to segments, forecasts, offers, mailing lists and verdicts.

Names load on first use, so that importing the package is instant.
"""

from importlib import import_module

_HOMES = {
    "InputError": "core.errors",
    "Shop": "api.shop",
    "TasteClustering": "segments.estimator",
    "close_campaign": "api.campaign",
    "build": "api.build",
    "compare": "api.compare",
    "demo": "api.demo",
    "erase": "api.erase",
    "fit_uplift": "api.uplift",
    "inspect": "api.inspect",
    "list_campaigns": "api.campaign",
    "live_tests": "api.live",
    "load": "api.shop",
    "opinions": "api.live",
    "measure_campaign": "api.campaign",
    "plan_campaign": "api.campaign",
    "power": "api.compare",
    "predict_repeat": "api.repeat",
    "repeat_features": "api.repeat",
    "score_uplift": "api.uplift",
    "write_customers": "api.database",
    "Database": "orders.database",
    "serve": "service",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'regulars' has no attribute {name!r}")
    return getattr(import_module(f"regulars.{_HOMES[name]}"), name)
