"""The files of `--labels` and `--pairs`: a customer and a target a row."""

from dataclasses import dataclass

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import plain
from regulars.history.ids import customer_keys
from regulars.ingest import ReadSettings, Source, read_table
from regulars.repeat.actions import SHOP
from regulars.repeat.settings import Target

HEADERS = {
    "customer": ("customer", "customerid", "userid", "user", "buyer", "buyerid", "email"),
    "merchant": ("merchant", "merchantid", "sellerid", "seller"),
    "brand": ("brand", "brandid"),
    "category": ("category", "categoryid", "catid"),
    "label": ("label", "repeat", "returned"),
}
_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_UNKNOWN = ("", "-1")  # the Tmall contest marks buyers who were not new with -1


@dataclass(frozen=True)
class PairsFile:
    """A table of pairs as the user wrote it, with the header found for each role."""

    setting: str
    """The keyword under which it was given."""
    table: pl.DataFrame
    headers: dict[str, str]

    @classmethod
    def read(cls, source: Source, setting: str, settings: ReadSettings) -> "PairsFile":
        """A header that `--map` gives the log is recognised here too."""
        reading = ReadSettings().changed(encoding=settings.encoding)
        columns = read_table(source, reading).columns
        found = {plain(column): column for column in reversed(columns)}
        headers = {}
        for role, names in (HEADERS | {"target": ("target",)}).items():
            if name := next(
                (name for name in (plain(settings.map.get(role, "")), *names) if name and name in found), None
            ):
                headers[role] = found[name]
        return cls(setting, read_table(source, reading, text=tuple(headers.values())), headers)

    @property
    def target(self) -> Target | None:
        """What its columns say that the question is about."""
        targets: tuple[Target, ...] = ("merchant", "brand", "category")
        return next((target for target in targets if target in self.headers), None)

    def header(self, role: str) -> str:
        """The column that holds a role."""
        if name := self.headers.get(role) or (role not in ("customer", "label") and self.headers.get("target")):
            return name
        columns = ", ".join(self.table.columns)
        otherwise = "" if role in ("customer", "label") else ", or give --target shop if any purchase counts"
        raise self._error(f"has no {role} column; its columns are {columns}. Name one {role!r}{otherwise}.")

    def _error(self, fault: str) -> InputError:
        return InputError(f"--{self.setting} {fault}", setting=self.setting)

    def _text(self, role: str) -> pl.Series:
        return self.table[self.header(role)].cast(pl.String).str.strip_chars().fill_null("")

    def _refuse(self, faulty: pl.Series, role: str, remedy: str) -> None:
        if faulty.any():
            row = faulty.arg_true()[0]
            raise self._error(f"has {self._text(role)[row]!r:.60} as the {role} of data row {row + 1:,}. {remedy}")

    def pairs(self, target: Target) -> pl.DataFrame:
        """`key`, `customer` and `target`, row for row."""
        if self.table.is_empty():
            raise self._error("has a header but no rows. Give it a row per pair.")
        for role in ("customer",) if target == "shop" else ("customer", target):
            self._refuse(self._text(role) == "", role, "Fill it in or remove the row.")
        customers = self._text("customer")
        table = pl.DataFrame({"key": customer_keys(customers), "customer": customers})
        return table.with_columns(target=pl.lit(SHOP) if target == "shop" else self._text(target))

    def labels(self, target: Target) -> pl.DataFrame:
        """The distinct pairs whose `label` is known."""
        pairs, answers = self.pairs(target), self._text("label").str.to_lowercase()
        answers = answers.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0").fill_null(answers)
        remedy = "Write 1 for a buyer who came back and 0 for one who did not; blank and -1 are passed over."
        self._refuse(~answers.is_in([*_ANSWERS, *_UNKNOWN]), "label", remedy)
        pairs = pairs.with_columns(label=answers.replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean))
        label = pl.col("label")
        torn = pairs.select((label.any() & ~label.all()).over("key", "target")).to_series()
        self._refuse(torn, "label", "Another row gives the same pair the opposite label. Keep one of them.")
        pairs = pairs.drop_nulls("label").unique(["key", "target"], keep="first", maintain_order=True)
        back = int(pairs["label"].sum())
        if back in (0, len(pairs)):
            raise self._error(
                f"has {back:,} pairs labelled 1 and {len(pairs) - back:,} labelled 0. Learning takes both "
                f"kinds. Add the other, or leave out --{self.setting} to have labels derived from the log."
            )
        return pairs

    def submission(self, target: Target, scored: pl.DataFrame) -> pl.DataFrame:
        """The contest's layout: this file's own id columns, in its order, and `prob`. Erased people have none."""
        chances = self.pairs(target).join(scored, on=["key", "target"], how="left", maintain_order="left")["p_repeat"]
        roles = ("customer",) if target == "shop" else ("customer", target)
        return self.table.select(*map(self.header, roles), prob=chances).drop_nulls("prob")
