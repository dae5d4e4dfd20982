"""The reader's questions as forms: the rows to show, and the keywords that an answer stands for."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from regulars.app.forms import Form, checked
from regulars.core.blocks import Table
from regulars.core.errors import InputError
from regulars.ingest.settings import Question
from regulars.requests.orders import BuildRequest

IN_QUESTION = "The rows in question"


@dataclass
class Asked:
    """A question about what a connection brought, with the answers that each connection has had so far."""

    source: str
    question: Question
    answers: dict[str, dict[str, Any]]
    version: str = field(default_factory=lambda: secrets.token_hex(4))


def rows_of(question: Question) -> Table | None:
    """Those that it brings with it."""
    return None if question.rows is None else Table(question.rows.head(10), IN_QUESTION, {"amount": "z,.2f"})


def answered(question: Question, form: Form, earlier: dict[str, Any]) -> dict[str, Any]:
    """The `earlier` keywords of `build`, with those of a form's answer."""
    checked(BuildRequest, answer := _answer(question, form))
    both = earlier | answer
    for name, value in answer.items():
        if (before := earlier.get(name)) and isinstance(value, dict | list):
            both[name] = before | value if isinstance(value, dict) else before + value
    return both


def _answer(question: Question, form: Form) -> dict[str, Any]:
    """The keywords that a form's answer stands for. A setting that the answer leaves open is typed in."""
    if question.currencies:
        return {"rate": {code: form.get(f"rate.{code}") for code in question.currencies}}
    chosen: dict | None = {question.setting: None} if question.setting else None
    if question.answers:
        chosen = {str(place): one for place, one in enumerate(question.answers.values())}.get(form.get("answer"))
    if chosen is None:
        raise InputError("Choose one of the answers.")
    for name in (name for name, value in chosen.items() if value is None and not form.get(name)):
        raise InputError("That answer needs this too.", setting=name)
    return {name: form.get(name) if value is None else value for name, value in chosen.items()}
