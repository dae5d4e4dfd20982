"""Pages for a reader who has no terminal: buttons for commands, and plain words for models and steps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import urlencode

import polars as pl

from regulars.app.forms import FIELDS, as_typed, label_of
from regulars.app.messages import in_words
from regulars.core.audience import Audience
from regulars.core.blocks import Block, Chart, Details, Table, Text
from regulars.report.pages.live import MODELS

_BUTTONS = {
    "campaign plan": ("Plan this campaign", "/campaigns/new"),
    "campaign measure": ("Open the campaign", "/campaigns/one"),
    "recommend": ("Try this cart", "/cart"),
    "due": ("See who is due", "/due"),
    "imports": ("Mark days as closed", "/data/closed"),
    "changes": ("Name these customers", "/pages/what-changed"),
}
_OWN_WORDS = ("How it stands", "It needs")
"""The columns of tables that hold the product's sentences, and not the shop's text."""
STEPS = {
    "Fitting segments": "Finding your segments",
    "Fitting offers": "Learning what to offer",
    "Fitting value": "Forecasting each customer",
    "Fitting repeat": "Learning who comes back",
    "Fitting reorder": "Learning what is bought again",
}
_NAMED: dict[object, str] = {
    "Plain BG/NBD": "A textbook forecast",
    "Plain Pareto/NBD": "Another textbook forecast",
    "Pareto/NBD with learned corrections": "With learned corrections",
    "Default model": "Those it moves most first",
}


@dataclass
class Button:
    """A link to the screen that does what a command would."""

    text: str
    href: str
    rather: "Button | None" = None
    """What is more often right, and so stands before it."""


def for_app(blocks: Sequence[Block]) -> Iterator[Block | Button]:
    """The blocks as the app shows them. A command that has no button goes, with the sentence that leads to it."""
    offers_closing = any(isinstance(block, Text) and block.words[:1] == ("imports",) for block in blocks)
    unnamed = any(isinstance(block, Table) and "Account" in block.data for block in blocks)
    blocks = [block for block in blocks if unnamed or not (isinstance(block, Text) and "changes" in block.words[:1])]
    for block, after in pairwise([*blocks, None]):
        match block:
            case Text(tone="command"):
                if button := _button(block.words):
                    yield button
            case Text():
                text = block.text if block.in_app is None else block.in_app
                leads_nowhere = isinstance(after, Text) and after.tone == "command" and not _button(after.words)
                if text and not (leads_nowhere and text.endswith(":")):
                    yield Text(in_words(text).replace(", as in:", "."), block.tone)
                if re.search("“regulars imports(”| SHOP --closed)", text) and not offers_closing:  # it tells of a gap
                    yield _button(["imports"])  # type: ignore[misc]
            case Details(technical=False):
                if within := list(for_app(block.blocks)):
                    yield Details(block.title, within)  # type: ignore[arg-type]
            case Table():
                own = [pl.Series(name, map(in_words, block.data[name])) for name in _OWN_WORDS if name in block.data]
                models = [pl.col("Model").cast(pl.String).replace(MODELS)] * ("Model" in block.data)
                yield replace(block, data=block.data.with_columns(*own, *models))
            case Chart():
                x = [_NAMED.get(one, one) for one in block.x] if isinstance(block.x, list) else block.x
                series = [replace(one, name=_NAMED.get(one.name, one.name)) for one in block.series]
                yield replace(block, title=block.title.removesuffix(" (Qini curve)"), x=x, series=series)  # type: ignore[arg-type]
            case Details() | None:
                pass
            case _:
                yield block


def warnings(texts: Iterable[str]) -> list[Block]:
    """Some sentences as blocks that warn."""
    return [Text(text, "warning") for text in texts]


def _button(words: Sequence[str]) -> Button | None:
    if not words or words[0] not in _BUTTONS:
        return None
    (text, path), rest, fields = _BUTTONS[words[0]], iter(words[1:]), []
    for word in (word for word in rest if word != "--dry-run"):
        flag, joined, value = word.partition("=")
        name = flag[2:].replace("-", "_")
        fields.append((name, as_typed(name, value if joined else next(rest, ""))))
    rather = Button("Add the missing orders", "/add") if words[0] == "imports" else None
    return Button(text, f"{path}?{urlencode(fields)}", rather)


def audience_words(audience: Audience, names: dict[str, dict[str, str]]) -> str:
    """A filter in a line. `names` has the label of each value that is chosen from a list."""
    parts = [
        f"{label_of(name)}: {' or '.join(names.get(name, FIELDS[name].choices).get(str(x), str(x)) for x in values)}"
        for name, value in audience.model_dump(include=set(FIELDS), exclude_defaults=True).items()
        for values in [value if isinstance(value, list) else [value]]
    ]
    return " · ".join(parts) or "All customers"
