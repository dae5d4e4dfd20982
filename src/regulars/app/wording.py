"""Pages and messages for a reader who has no terminal: buttons for commands, and fields' labels for flags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import urlencode

import polars as pl

from regulars.app.forms import FIELDS, as_typed, label_of
from regulars.core.audience import Audience
from regulars.core.blocks import Block, Chart, Details, Table, Text
from regulars.core.settings import flag_of

_BUTTONS = {
    "campaign plan": ("Plan this campaign", "/campaigns/new"),
    "campaign measure": ("Open the campaign", "/campaigns/one"),
    "recommend": ("Try this cart", "/cart"),
    "due": ("See who is due", "/due"),
    "build --out": ("Rename the segments", "/segments"),
    "imports": ("Mark days as closed", "/data/closed"),
}
_FLAGS = {flag_of(name): f"“{field.label.removesuffix(', %')}”" for name, field in FIELDS.items()} | {
    "--map": "“How the files are read”",
    "--items": "“Product catalogue”",
    "--customers": "“Customer list”",
    "--source": "“Till or shop”",
    "--consent": "a customer list",
    "--consented-only": "“Leave them out”",
    "--assume-consent": "“I vouch that they agreed”",
}
_SCREENS = {"campaign": "the campaign's page", "imports": "“Your data”", "build": "“Add orders”", "week": "this page"}
_FLAG = re.compile(r"`?(?<![\w'“-])(--[a-z]+(?:-[a-z]+)*)(?: '[^']*=[^']*'| [\w.]+=\w*| [A-Z]+\b)?`?")
_COMMAND = re.compile(r"[`“]regulars ([a-z-]+)[^`”]*[`”]")
_TERMINAL = re.compile(rf"{_FLAG.pattern}|{_COMMAND.pattern}|regulars\.toml")
_OWN_WORDS = ("How it stands", "It needs")
"""The columns of tables that hold the product's sentences, and not the shop's text."""
_MODELS = {
    "blend": "Personal offers",
    "popular": "Best sellers",
    "segment-top": "Their segment's favourites",
    "rules": "Your rules",
    "segment-rules": "Your rules, by segment",
    "item-knn": "Similar products",
    "user-knn": "Similar customers",
}
_NAMED: dict[object, str] = {
    "Plain BG/NBD": "A textbook forecast",
    "Plain Pareto/NBD": "Another textbook forecast",
    "Pareto/NBD with learned corrections": "With learned corrections",
}


@dataclass
class Button:
    """A link to the screen that does what a command would."""

    text: str
    href: str


def in_words(message: object) -> str:
    """A message with flags as their fields' labels, less any remedy that only a terminal has."""
    text = _COMMAND.sub(lambda found: _SCREENS.get(found[1], found[0]), str(message).strip())
    text = _FLAG.sub(lambda found: _FLAGS.get(found[1], found[0]), text)
    first, *others = re.split(r"(?<=\.) (?=[A-Z`])", text)
    first = _FLAG.sub(lambda found: found[1][2:].replace("-", " "), first)  # what was seen is never dropped
    first = _COMMAND.sub("another part of Regulars", first)
    return " ".join([first, *(sentence for sentence in others if not _TERMINAL.search(sentence))])


def for_app(blocks: Sequence[Block]) -> Iterator[Block | Button]:
    """The blocks as the app shows them. A command that has no button goes, with the sentence that leads to it."""
    for block, after in pairwise([*blocks, None]):
        match block:
            case Text(tone="command"):
                if button := _button(block.words):
                    yield button
            case Text():
                text = block.text if block.in_app is None else block.in_app
                leads_nowhere = isinstance(after, Text) and after.tone == "command" and not _button(after.words)
                if text and not (leads_nowhere and text.endswith(":")):
                    yield Text(in_words(text), block.tone)
            case Details(technical=False):
                yield Details(block.title, list(for_app(block.blocks)))  # type: ignore[arg-type]
            case Table():
                own = [pl.Series(name, map(in_words, block.data[name])) for name in _OWN_WORDS if name in block.data]
                models = [pl.col("Model").cast(pl.String).replace(_MODELS)] * ("Model" in block.data)
                yield replace(block, data=block.data.with_columns(*own, *models))
            case Chart(x=list()):
                yield replace(block, x=[_NAMED.get(one, one) for one in block.x])  # type: ignore[arg-type]
            case Details() | None:
                pass
            case _:
                yield block


def _button(words: Sequence[str]) -> Button | None:
    if not words or words[0] not in _BUTTONS:
        return None
    (text, path), rest, fields = _BUTTONS[words[0]], iter(words[1:]), []
    for word in (word for word in rest if word != "--dry-run"):
        flag, joined, value = word.partition("=")
        name = flag[2:].replace("-", "_")
        fields.append((name, as_typed(name, value if joined else next(rest, ""))))
    return Button(text, f"{path}?{urlencode(fields)}")


def audience_words(audience: Audience, names: dict[str, dict[str, str]]) -> str:
    """A filter in a line. `names` has the label of each value that is chosen from a list."""
    parts = [
        f"{label_of(name)}: {' or '.join(names.get(name, FIELDS[name].choices).get(str(x), str(x)) for x in values)}"
        for name, value in audience.model_dump(include=set(FIELDS), exclude_defaults=True).items()
        for values in [value if isinstance(value, list) else [value]]
    ]
    return " · ".join(parts) or "All customers"
