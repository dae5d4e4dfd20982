from pkgutil import resolve_name

from regulars.cli.commands import COMMANDS
from regulars.requests.options import options
from regulars.requests.orders import BuildRequest


def test_every_flag_has_help():
    requests = [resolve_name(f"regulars.requests.{entry.request}") for entry in COMMANDS.values() if entry.request]
    assert len(requests) > 25
    assert not [(one.__name__, option.keyword) for one in requests for option in options(one) if not option.help]


def test_help_is_the_docstring_of_the_class_that_declares_the_field():
    found = {option.keyword: option.help for option in options(BuildRequest)}
    assert found["decimal"] == "The decimal mark, where 1.234 could be read either way."
