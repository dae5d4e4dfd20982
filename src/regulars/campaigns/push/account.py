"""What the mail tool holds now, and how its profiles' properties differ from what they should be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl
import polars.selectors as cs

from regulars.campaigns.lists import ATTRIBUTES, at_noon
from regulars.campaigns.push.klaviyo import Klaviyo, Profile
from regulars.campaigns.scores import SCORES
from regulars.history.ids import among, keys_of
from regulars.history.marks import Marks

PROPERTIES = [*SCORES, *(name for name in ATTRIBUTES if name != "best_arm"), "week", "message", "reason"]
"""After the prefix. No other property is ever set or cleared."""
AT_ONCE, LONGEST = 10_000, 2000
_PROFILES = {"id": pl.String, "email": pl.String, "consent": pl.Boolean, "held": pl.UInt64, "digest": pl.Int64}


@dataclass
class Account:
    """Of a profile's properties only a digest is kept, so that a large account fits in memory."""

    tool: Klaviyo
    prefix: str
    lists: dict[str, str]
    """The id of each of our lists, by its name in lower case."""
    profiles: pl.DataFrame
    """`id`, the key of the `address`, `consent`, a bit for each property that is `held`, and their `digest`.
    Someone who was erased has no address here, so nothing is kept of them and they match no customer."""
    weeks: set[str]
    """The weeks whose messages the profiles show."""

    @classmethod
    def read(cls, tool: Klaviyo, prefix: str, erased: Marks) -> "Account":
        """All of it, since a change of consent need not count as a change of the profile."""
        named = [(" ".join(name.lower().split()), one) for one, name in tool.lists()[::-1]]
        lists = {name: one for name, one in named if name.startswith((f"{prefix} week: ", f"{prefix} campaign: "))}
        people, pieces, weeks = tool.profiles(lists.values()), [_table([], prefix)], set[str]()
        while some := list(islice(people, AT_ONCE)):
            pieces.append(_table(some, prefix))
            weeks.update(str(week)[:10] for one in some if (week := one.properties.get(f"{prefix}_week")))
        table = pl.concat(pieces).sort("consent", nulls_last=True, maintain_order=True).unique("id", keep="first")
        kept = ~pl.col("address").is_in(among(erased.among(table["address"])))
        return cls(tool, prefix, lists, table.with_columns(address=pl.when(kept).then("address")).sort("id"), weeks)

    def members(self, name: str) -> pl.DataFrame:
        """The `id` and `address` of those in one of our lists, which need not exist."""
        found = self.tool.members(self.lists[name.lower()]) if name.lower() in self.lists else {}
        ids, emails = (pl.Series(list(texts), dtype=pl.String) for texts in (found, found.values()))
        return pl.DataFrame({"id": ids, "address": keys_of(emails)})

    def list_id(self, name: str) -> str:
        """The list is made if need be."""
        if name.lower() not in self.lists:
            self.lists[name.lower()] = self.tool.make_list(name)
        return self.lists[name.lower()]

    def changes(self, wanted: pl.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
        """The id and properties of each profile that differs from the row of its `address`, or has no row."""
        names = [f"{self.prefix}_{name}" for name in PROPERTIES]
        values = (pl.col(name) if name in wanted else pl.lit(None).alias(name) for name in PROPERTIES)
        for some in self.profiles.join(wanted, on="address", how="left", maintain_order="left").iter_slices(AT_ONCE):
            rows = some.select("id", "held", "digest", *values)
            rows = rows.with_columns(cs.float().cast(pl.Float64).round(4).fill_nan(None), cs.string().str.head(LONGEST))
            for one, held, digest, *row in at_noon(rows).iter_rows():
                if _digest(row) != digest:
                    pairs = enumerate(zip(names, row, strict=True))
                    yield one, {name: value for bit, (name, value) in pairs if value is not None or held >> bit & 1}


def _table(profiles: Sequence[Profile], prefix: str) -> pl.DataFrame:
    names, rows = [f"{prefix}_{name}" for name in PROPERTIES], []
    for one in profiles:
        values = [one.properties.get(name) for name in names]
        held = sum(1 << bit for bit, value in enumerate(values) if value is not None)
        rows.append((one.id, one.email, one.consent, held, _digest(values)))
    table = pl.DataFrame(rows, _PROFILES, orient="row")
    return table.with_columns(address=keys_of(table["email"])).drop("email")


def _digest(values: Sequence[Any]) -> int:
    """It is compared only within one process. 5 and 5.0 are the same."""
    return hash(repr([float(value) if isinstance(value, int) else value for value in values]))
