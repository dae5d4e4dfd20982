"""Campaigns' records hold data in place of sentences, and verdicts that were not earned are taken back."""

import json
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_WHY = {
    "more profit": "profit rose",
    "less profit": "profit fell",
    "more spend": "spend rose",
    "spent more": "spend rose",
    "less spend": "spend fell",
    "cost more": "cost more than it brought",
    "ordered more": "orders rose",
    "ordered less": "orders fell",
    "Nobody": "no orders",
    "not over": "not over",
    "": "chance",
}
_CAVEATS = {"Profit needs": "no margin", "Profit does not": "no cost"}
_SHARED = sa.text(
    "SELECT a.mailed, count(*) FROM assignments a JOIN assignments b ON b.campaign = :later AND b.key = a.key "
    "WHERE a.campaign = :earlier AND b.mailed GROUP BY a.mailed"
)


def upgrade() -> None:
    connection = op.get_bind()
    rows = connection.execute(sa.text("SELECT id, record FROM campaigns ORDER BY id"))
    records = {number: json.loads(text) for number, text in rows}
    for number, record in records.items():
        _plan(record)
        if result := record["result"]:
            _result(result, record["days"])
            end = (date.fromisoformat(record["start"]) + timedelta(days=record["days"] - 1)).isoformat()
            for later in (n for n, other in records.items() if n > number and other["start"] <= end):
                shared = {row[0]: row[1] for row in connection.execute(_SHARED, {"earlier": number, "later": later})}
                if result["over"] and not shared.get(False) and shared.get(True, 0) > 0.01 * record["mailed"]:
                    _withhold(result)
        change = sa.text("UPDATE campaigns SET record = :record WHERE id = :id")
        connection.execute(change, {"record": json.dumps(record), "id": number})


def _plan(record: dict[str, Any]) -> None:
    words, chosen = record.pop("audience"), dict[str, Any]()
    for flag, value in zip(words[::2], words[1::2], strict=True):
        name = flag.removeprefix("--").replace("-", "_")
        chosen[name] = value if name in ("where", "top", "by") else [*chosen.get(name, []), value]
    if private := chosen.get("where") == "…":
        del chosen["where"]
    exclusions = []
    for label, people in record.pop("left_out").items():
        reason, name = label, None
        for words, general in (("held out of ", "held out"), ("outside the top ", "outside the top")):
            if label.startswith(words):
                reason, name = general, label.removeprefix(words)
        exclusions.append({"reason": reason, "people": people, "name": name})
    record |= {"filter": chosen, "private_where": private, "exclusions": exclusions}
    record |= {"programme": record["kind"], "cap_days": None}


def _result(result: dict[str, Any], days: int) -> None:
    reason, notes, profit = result.pop("reason"), result.pop("notes"), result["extra_profit"]
    why = next(why for words, why in _WHY.items() if words in reason)
    if result["verdict"] == "worked" and profit and (profit["low"] or 0) <= 0:
        result["verdict"], why = "cannot tell", "profit unclear"
    caveats: dict[str, Any] = {name: {} for words, name in _CAVEATS.items() if any(words in note for note in notes)}
    extras = {name: result[f"extra_{name}"] for name in ("orders", "spend", "profit")}
    rounds = {
        name: {"value": extra["value"], "variance": ((extra["high"] - extra["low"]) / 3.92) ** 2}
        for name, extra in extras.items()
        if result["over"] and extra and extra["low"] is not None and extras["orders"]["low"] is not None
    }
    result |= {"why": why, "caveats": caveats, "days": days, "source": None, "rounds": rounds}


def _withhold(result: dict[str, Any]) -> None:
    """A later campaign mailed people of this one's mailed arm, and none of its holdout."""
    result |= {"verdict": "cannot tell", "why": "overlap", "p": None, "rounds": {}, "caveats": {"can be corrected": {}}}
    for name in ("extra_orders", "extra_spend", "extra_profit"):
        if result[name]:
            result[name] |= {"low": None, "high": None}
