import pytest

from regulars.core.documented import Documented
from regulars.requests.shop import OpenRequest


class Pizza(Documented):
    size: int = 1
    """Across,
    in inches."""
    base: str = "thin"
    cut: bool = True
    """Into slices."""


class Calzone(Pizza):
    model_config = {"defer_build": False}

    cut: bool = False
    """In half."""


@pytest.mark.parametrize(("model", "cut"), [(Pizza, "Into slices."), (Calzone, "In half.")])
def test_a_schema_has_each_fields_docstring(model, cut):
    described = {name: one.get("description") for name, one in model.model_json_schema()["properties"].items()}
    assert described == {"size": "Across,\nin inches.", "base": None, "cut": cut}


def test_a_docstring_comes_before_the_words_of_a_shared_type():
    assert "need not exist" in OpenRequest.model_fields["shop"].description


def test_a_model_with_no_source_still_works():
    typed = type("Typed", (Pizza,), {"__module__": "builtins"})
    assert typed(size=12).size == 12
