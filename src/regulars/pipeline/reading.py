"""Reading orders for a verb, with the answers that a folder has saved and those given at a terminal."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.core.text import plain
from regulars.engine import Engine, LocalEngine, hash_text
from regulars.history import Orders
from regulars.ingest import ReadSettings, Receipt, Source
from regulars.ingest.read import Intake, open_orders
from regulars.ingest.settings import Question
from regulars.store.erased import erased_anywhere, erased_here
from regulars.store.export import write_table
from regulars.store.settings import read_settings, write_settings

EXCLUDED = "excluded.csv"


@dataclass(frozen=True)
class Reading:
    """Clean orders and the account of how they were read."""

    orders: Orders
    receipt: Receipt
    settings: ReadSettings
    excluded: pl.LazyFrame
    folder: Path | None
    without: frozenset[int]

    def save(self, build: Path) -> None:
        """Write the receipt and the excluded rows into a new build, whose folder is locked by now."""
        if self.folder and not erased_here(self.folder) <= self.without:
            raise InputError("A customer was erased while the orders were being read. Run this again.")
        self.receipt.save(build / "receipt")
        (build / "public").mkdir(exist_ok=True)
        write_table(self.excluded, build / "public" / EXCLUDED)

    def remember(self, folder: Path) -> None:
        """Keep the answers in the folder's `regulars.toml`."""
        write_settings(folder, "input", self.settings)


def read(
    source: Source,
    given: ReadSettings,
    folder: Path | None = None,
    *,
    items: Source | None = None,
    customers: Source | None = None,
    as_of: date | str | None = None,
    engine: Engine | None = None,
    without: Collection[int] | None = None,
) -> Reading:
    """Read orders with the settings given, over those saved in the folder.

    `without` holds the keys of customers to leave out: by default, those erased from the folder's shop.
    """
    if without is None:
        without = erased_anywhere(folder) if folder else ()
    intake = take_in(source, given, folder, as_of, engine, items=items, customers=customers, without=without)
    for warning in intake.receipt.warnings:
        log.warning("%s", warning)
    return Reading(intake.orders(), intake.receipt, intake.settings, intake.excluded(), folder, frozenset(without))


def take_in(
    source: Source,
    given: ReadSettings,
    folder: Path | None,
    as_of: date | str | None,
    engine: Engine | None,
    **rest: Any,
) -> Intake:
    """Parse and clean a source, asking whatever it leaves open if someone is there to answer."""
    day, engine = _day(as_of), engine or LocalEngine()
    saved = read_settings(folder, "input", ReadSettings) if folder else ReadSettings()
    named, beside = [*saved.map.values(), *given.map.values()], [rest.get("items"), rest.get("customers")]
    tables = open_orders(source, given.encoding or saved.encoding, engine, named, beside)
    headers = format(hash_text(" ".join(sorted({plain(name) for table in tables for name in table.columns}))), "016x")
    while True:
        try:
            intake = Intake(tables, given.over(saved, headers), engine, as_of=day, **rest)
            break
        except Question as question:
            if (answer := _ask(question)) is None:
                raise
            given = ReadSettings.checked(answer).over(given, headers)
    if reused := [f"{code}={rate:g}" for code, rate in saved.rate.items() if intake.rates and code not in given.rate]:
        log.warning("Using the rates saved in regulars.toml: %s. Give --rate to change them.", ", ".join(reused))
    return intake


def _day(as_of: date | str | None) -> date | None:
    if not isinstance(as_of, str):
        return as_of.date() if isinstance(as_of, datetime) else as_of
    try:
        return date.fromisoformat(as_of.strip())
    except ValueError:
        raise InputError(f"--as-of got {as_of!r}, which is not a day. Write it as YYYY-MM-DD.") from None


def _ask(question: Question) -> dict[str, Any] | None:
    """The settings that the user's answer stands for; None without a terminal, or if they decline."""
    if not (question.answers or question.currencies) or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    from rich.console import Console
    from rich.prompt import FloatPrompt, Prompt
    from rich.text import Text

    console = Console(stderr=True)
    console.print(Text(question.seen))
    try:
        if question.currencies:
            asked = {
                code: Text(f"What is 1 {code} worth in the currency to report in?") for code in question.currencies
            }
            return {"rate": {code: FloatPrompt.ask(words, console=console) for code, words in asked.items()}}
        answers = {str(n): answer for n, answer in enumerate([*question.answers, "stop"], 1)}
        console.print(Text("\n".join(f"  {n}. {answer}" for n, answer in answers.items())))
        choice = Prompt.ask("Which", choices=list(answers), show_choices=False, console=console)
    except EOFError:
        return None
    return question.answers.get(answers[choice])
