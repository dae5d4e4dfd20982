"""A message for a reader who has no terminal: each setting by its field's label, and each command by its screen."""

import re
from collections.abc import Callable
from functools import reduce

from regulars.app.forms import FIELDS, as_typed
from regulars.core.settings import flag_of
from regulars.requests.campaigns import MarkRequest, MeasureRequest, PlanRequest
from regulars.requests.options import options
from regulars.requests.orders import BuildRequest, ImportsRequest, InspectRequest
from regulars.requests.sales import ChangesRequest, WorthRequest
from regulars.requests.shop import DueRequest, EraseRequest, RestoreRequest
from regulars.requests.week import WeekRequest

_REQUESTS = (BuildRequest, InspectRequest, ImportsRequest, ChangesRequest, WorthRequest, DueRequest, EraseRequest)
_SETTINGS = {
    option.flag.names or flag_of(option.keyword): option.keyword
    for request in (*_REQUESTS, PlanRequest, MeasureRequest, MarkRequest, WeekRequest, RestoreRequest)
    for option in options(request)
    if not option.flag.names or option.flag.names.startswith("--")
}
"""By their flags. Whatever else looks like a flag is the shop's own text."""
_PHRASES = {name: f"“{field.label.removesuffix(', %')}”" for name, field in FIELDS.items()} | {
    "map": "“How the files are read”",
    "items": "“Product catalogue”",
    "customers": "“Customer list”",
    "consent": "“Current consent”",
    "consented_only": "“Leave them out”",
    "assume_consent": "“I vouch that they agreed”",
    "not_sent": "“It never went out”",
}
_SCREENS = {
    "build": "“Add orders”",
    "imports": "“Your data”",
    "restore": "“Restore a backup”",
    "campaign": "the campaign's page",
    "week": "“Weekly messages”",
    "run": "a whole run, under “Connections”",
}
_TABLES = {"week": "“Limits”", "connect": "this connection", "offers": "“Cart and stock”"}
_PLAINER = {
    "Add --consent FILE with their current answers, --consented-only to leave them out, or --assume-consent to vouch "
    "that they agreed.": "Under “If consent is not known”, leave them out or vouch for them. Or attach their answers.",
    "It was left out by --only. Build again without that flag.": "It was left out. Build again, under “Your data”.",
    ", or leave the flag out to write the same list again": "",
    ": “regulars imports” shows how": "",
    "[connect.database] has updated, so it needs order too:": "With a column of the last change, also give",
    "Set consented_only = true under [run] to leave them out, or assume_consent = true to vouch.": "Plan the week "
    "under “Weekly messages”, which asks what to do about them.",
    "regulars.toml has no [[offers.rules]]": "The shop has no rules",
    "Made afterwards with --as-of,": "Made afterwards,",
    "beat the blend's": "beat the learned ranking's",
    "repeat your command for": "fill in the form as for",
    " The command reads everyone.": "",
    "Another command": "Another program",
    "Run this command again": "Try again",
    "Run this again": "Try again",
}
_REWRITTEN: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"say so with “regulars imports SHOP --closed [^”]*”": "mark it as closed for good, under “Your data”",
    r"(, % = \S+: Input should be [a-z ]+)([\d.]*\d)": lambda found: found[1] + as_typed("holdout", found[2]),
    r"^Correct this: (.+?) = (?:'.*?'|\S+): (?:Input|String)?(?= ?should)": r"“\1”",
    r"^Correct this: (.+?) = (?:'.*?'|\S+): ": r"“\1”: ",
    r"^Correct this: (.+?) is required": r"Fill in “\1”",
    r"^Correct \[week\.messages\.(.+?)\] in regulars\.toml:": r"Correct the message “\1”:",
    r"^Where \w+ is (?=.*the model expects)": lambda found: found[0].replace("_", " "),
    r"^((?:SQLite|PostgreSQL) .*?): [A-Z_]+: (?:\[\w+\] )?(?:Failed to prepare query: (?:ERROR: )?)?(.*?)"
    r"(?: (?:query|LINE \d+|Query was): .*)?\.? Check the URL": r"\1: \2. Check the address",
    r"^Only files, PostgreSQL and SQLite can be read\. .*=orders\.": "Write the database's address as "
    "postgresql://user:password@host/shop, or as sqlite:/// and then its file's whole path.",
    r"^Could be planned with .*": "Large enough to be planned too",
    r"^For such requests “.*” clearly beat the blend .*": "A simpler way did better on such carts, so is used.",
    r"cannot be read with --date-order \w+\. Use --date-order \w+": "does not fit “Dates begin with”. Change that",
}
_FLAG = rf"(?:{'|'.join(sorted(_SETTINGS, key=len, reverse=True))})(?![\w-])"
_EXAMPLE = rf",? (?:as in|such as):? (?:`--[^`]*`|{_FLAG} \S*[^\s.]|regulars .*|\w+ = \S*[^\s.])"
_PAIR = r"""'[^']*=[^']*'(?:"'"'[^']*')*|(?:"[^"]*=[^"]*")"""
_TERMINAL = re.compile(
    "|".join(
        [
            rf"(?P<example>{_EXAMPLE})",
            r"(?P<run>[Rr]un )?[`“]regulars (?P<command>[a-z-]+)[^`”]*[`”]",
            r"(?P<quoted>(?<!\w)'[^']*'(?!\w)|“[^”]*”)",
            rf"`(?P<typed>{_FLAG}) ?(?P<typed_value>[^`]*)`",
            rf"(?<![\w-])(?P<flag>{_FLAG})(?: (?P<value>{_PAIR}|[\w.]+=\w*|(?:FILE|NAME|COLUMN|DAY|N)\b))?",
            r"(?P<secret>REGULARS_[A-Z_]+)",
            r"\[+(?P<table>week|connect|input|serve|run|ledger|offers)[\w.]*\]+(?: (?:in|of) \S*regulars\.toml)?",
            r"(?<![/\\])regulars\.toml|in the environment|`[^`]*install [^`]*`|pip install|chmod 600|\b[a-z_]+ = true",
        ]
    )
)


def in_words(message: object) -> str:
    """The message as the app says it. A remedy that only a terminal has is dropped, but never what was seen."""
    text = reduce(lambda text, words: text.replace(*words), _PLAINER.items(), str(message).strip())
    text = reduce(lambda text, words: re.sub(words[0], words[1], text), _REWRITTEN.items(), text)
    sentences = [_sentence(one) for one in re.split(r"(?<=\.) (?=[A-Z`-])", text)]
    return " ".join(words for place, (words, in_app) in enumerate(sentences) if in_app or not place)


def _sentence(text: str) -> tuple[str, bool]:
    """Its words, and whether the app has all that it names."""
    lacking = []

    def spell(found: re.Match[str]) -> str:
        phrase, otherwise = _named(found)
        lacking.append(phrase is None)
        return otherwise if phrase is None else phrase

    return _TERMINAL.sub(spell, text), not any(lacking)


def _named(found: re.Match[str]) -> tuple[str | None, str]:
    """What the app calls a thing if it has it, and plain words for it if not."""
    if found["example"]:
        return "." * (found.end() == len(found.string)), ""
    if found["quoted"]:
        return found[0], ""
    if command := found["command"]:
        verb = {"Run ": "Use ", "run ": "use "}.get(found["run"], "")
        return _SCREENS.get(command) and verb + _SCREENS[command], "another part of Regulars"
    if flag := found["flag"] or found["typed"]:
        setting, value = _SETTINGS[flag], found["value"] or found["typed_value"] or ""
        entry = f"{setting}.{value.strip(chr(39) + chr(34)).partition('=')[0]}"
        return _PHRASES.get(entry, _PHRASES.get(setting)), f"the setting “{setting.replace('_', ' ')}”"
    if secret := found["secret"]:
        return _PHRASES.get(secret), "a secret"
    return _TABLES.get(found["table"] or ""), "the shop's settings"
