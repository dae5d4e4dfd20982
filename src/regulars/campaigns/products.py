"""What a build's customers have bought and will buy: audiences by product, and the products that go in a list."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from regulars.core.audience import Audience
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import working
from regulars.core.settings import flag_of
from regulars.core.text import listed
from regulars.history import Orders, Shard
from regulars.history.shard import day_after
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Controls
from regulars.offers.settings import OfferSettings
from regulars.reorder.likely import Propensity, likely_from
from regulars.reorder.model import ReorderModel
from regulars.reorder.settings import ReorderSettings
from regulars.store.builds import build_orders
from regulars.store.settings import read_settings

LIKELY_DAYS = 28


class Products:
    """The products of a build, under the shop's current settings."""

    def __init__(self, build: Path) -> None:
        self.build, shop = build, build.parents[1]
        self.settings = read_settings(shop, "reorder", ReorderSettings)
        self.offer_settings = read_settings(shop, "offers", OfferSettings)
        self.notes: list[str] = []
        """How the predictions behind an audience did in their backtests."""

    @cached_property
    def orders(self) -> Orders:
        """The build's."""
        return build_orders(self.build)

    @cached_property
    def catalogue(self) -> Catalogue:
        """The build's, with the shop's aliases."""
        return Catalogue(pl.read_parquet(self.build / "items.parquet", glob=False), self.offer_settings.aliases)

    @cached_property
    def offered(self) -> np.ndarray:
        """A mask of the products that are not blocked."""
        controls = Controls(self.catalogue, self.offer_settings, self.catalogue.table["orders"].to_numpy())
        return controls.available()[self.catalogue.canonical]

    def named(self, texts: Sequence[str], setting: str) -> np.ndarray:
        """A mask of the products with any of these ids, names or categories."""
        catalogue, mask = self.catalogue, np.zeros(len(self.catalogue), bool)
        for text in map(str.strip, texts):
            found = np.isin(catalogue.canonical, catalogue.find_every(text))
            found |= catalogue.category == catalogue.categories.get(text.casefold(), -2)
            if not found.any():
                known = {name.casefold(): name for name in [*catalogue.categories, *catalogue.names]}
                holding = [name for name in known if text.casefold() in name][:5]
                close = [known[name] for name in holding or get_close_matches(text.casefold()[:80], known, 5, 0.4)]
                hint = f"The closest are {listed(close)}" if close else "Give one as the report spells it"
                message = f"{flag_of(setting)} is {text!r:.80}, which is no product's id, name or category. {hint}."
                raise InputError(message, setting=setting)
            mask |= found
        return mask

    def reorder_model(self, days: int) -> ReorderModel:
        """The build's own if it looks so many days ahead, or else one that is fitted now."""
        if (saved := self.build / "reorder" / "model").exists() and (model := ReorderModel.load(saved)).days == days:
            return model
        with working("Learning who reorders"):
            return ReorderModel.fit(self.orders, days)

    def narrow(self, people: pl.DataFrame, audience: Audience) -> pl.DataFrame:
        """The rows whose `key` passes the product filters. A prediction adds each one's `chance`."""
        wanted = self.named(audience.bought, "bought") if audience.bought else None
        if wanted is not None:
            people = people.join(self._buyers(wanted, audience.bought_within), on="key", how="semi")
        if audience.not_bought:
            buyers = self._buyers(self.named(audience.not_bought, "not_bought"), audience.not_bought_within)
            people = people.join(buyers, on="key", how="anti")
        setting = "due"
        try:
            people = self._due(people, audience.due, wanted) if audience.due else people
            if audience.likely_to_buy:
                people = self._likely(people, self.named(audience.likely_to_buy, setting := "likely_to_buy"))
        except UnsupportedError as reason:
            raise InputError(f"{flag_of(setting)} cannot be used. {reason}", setting=setting) from None
        return people

    def _buyers(self, wanted: np.ndarray, days: int | None) -> pl.DataFrame:
        orders = self.orders
        lines = pl.scan_parquet(orders.paths, glob=False)
        lines = lines.filter("purchase", pl.col("item").is_in(np.flatnonzero(wanted).tolist()))
        if days is not None:
            lines = lines.filter(pl.col("time") >= day_after(orders.as_of - timedelta(days=days)))
        return lines.select("key").unique().collect(engine="streaming")

    def _due(self, people: pl.DataFrame, days: int, wanted: np.ndarray | None) -> pl.DataFrame:
        allowed = self.offered if wanted is None else self.offered & wanted
        best = partial(_best_chance, self.reorder_model(days), allowed, self.settings.least_chance)
        return self._with_chances(people, best)

    def _likely(self, people: pl.DataFrame, wanted: np.ndarray) -> pl.DataFrame:
        with working("Learning who buys it"):
            fitted = Propensity.fit(self.orders, wanted, LIKELY_DAYS)
        people = self._with_chances(people, fitted.chances)
        least, (of_likely, of_all) = likely_from(people.select(pl.mean("chance")).item() or 0), fitted.tested
        note = f"Likely means a chance of at least {least:.1%} in {LIKELY_DAYS} days."
        if of_likely is not None:
            note += f" In a test on all customers, {of_likely:.1%} of the likely bought it, against {of_all:.1%}."
        self.notes.append(note + " Past purchases of it clearly beat the model, so they decide." * fitted.model.naive)
        return people.filter(pl.col("chance") >= least)

    def _with_chances(self, people: pl.DataFrame, chances: Callable[[Shard], pl.DataFrame]) -> pl.DataFrame:
        scored = pl.concat(self.orders.map(chances, "Scoring customers"))
        return people.drop("chance", strict=False).join(scored, on="key", maintain_order="left")


def _best_chance(model: ReorderModel, allowed: np.ndarray, least: float, shard: Shard) -> pl.DataFrame:
    pairs = model.pairs(shard, allowed)
    return pairs.filter(pl.col("chance") >= least).group_by("key").agg(pl.max("chance"))
