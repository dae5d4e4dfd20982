"""Errors and notes, as the app words them."""

import ast
from pathlib import Path

import pytest
from app_words import TERMINAL

import regulars
from regulars.app.messages import in_words

SOURCE = Path(regulars.__file__).parent
BEHIND_THE_APP = (
    "campaigns",
    "core",
    "history",
    "ingest",
    "offers",
    "pipeline",
    "reorder",
    "sales",
    "segments",
    "store",
    "value",
)
NOT_IN_THE_APP = ("pairs_file.py", "repeat.py", "uplift.py", "write_back.py", "estimators.py")


def raised(path):
    """Each message that a file raises, with a word in each of its blanks."""
    for call in (
        one.exc for one in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if isinstance(one, ast.Raise)
    ):
        if (
            isinstance(call, ast.Call)
            and call.args
            and getattr(call.func, "id", "") in ("InputError", "UnsupportedError")
        ):
            parts = call.args[0].values if isinstance(call.args[0], ast.JoinedStr) else call.args[:1]
            words = "".join(part.value if isinstance(part, ast.Constant) else "Thing" for part in parts)
            yield words.replace("`Thing", "`regulars repeat")


def test_no_error_that_the_app_can_meet_speaks_of_the_terminal():
    files = [path for name in BEHIND_THE_APP for path in (SOURCE / name).rglob("*.py")]
    messages = [message for path in files if path.name not in NOT_IN_THE_APP for message in raised(path)]
    assert sum(bool(TERMINAL.search(message)) for message in messages) > 50
    assert [words for words in map(in_words, messages) if TERMINAL.search(words)] == []


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("--budget needs --cost: what it costs.", "“Budget” needs “Cost of one message”: what it costs."),
        ("It has no ids. Name them with `--map customer=COLUMN`.", "It has no ids. Name them with “Customer column”."),
        ("It is too large. Try --spark URL. Or wait.", "It is too large. Or wait."),
        ("It lacks the margin. Give it, as in --margin 0.4.", "It lacks the margin. Give it."),
        (
            "REGULARS_SQUARE_TOKEN is not set. Put it in the environment, or in /a/.secrets.",
            "“Access token” is not set.",
        ),
        ("Correct this: Days = '0': Input should be greater than 0.", "“Days” should be greater than 0."),
        ("Correct this: Held out, % = 1.0: Input should be less than 0.9.", "“Held out, %” should be less than 90."),
        ("Correct this: Name = 'a: b/c': it cannot name a file.", "“Name”: it cannot name a file."),
        ("Correct this: Site address is required.", "Fill in “Site address”."),
        ("Could be planned with --stage lapsed --holdout 0.5", "Large enough to be planned too"),
        (
            'PostgreSQL table t: NOT_FOUND: Failed to prepare query: ERROR: relation "t" does not exist LINE 2: SELECT '
            '* FROM "t" ^ Query was: SELECT 1. SQLSTATE: 42P01 Check the URL, the names and the user\'s rights.',
            'PostgreSQL table t: relation "t" does not exist. Check the address, the names and the user\'s rights.',
        ),
        ("/a/regulars.toml is not valid TOML.", None),
        ("No product is 'Mug --top'. Mug --large leads “Tea --days”. Cups follow.", None),
    ],
)
def test_settings_become_fields_and_the_shops_own_text_stays(message, words):
    assert in_words(message) == (words or message)
