"""Segments in a build."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from regulars.analysis import Action, Analysis, Caveats, Figure, Job
from regulars.core.audience import Audience
from regulars.core.errors import InputError, UnsupportedError
from regulars.core.progress import log
from regulars.history import Shard
from regulars.segments.boosted import ClusterClassifier
from regulars.segments.checks import HIDDEN, LEAST_GAIN
from regulars.segments.findings import SegmentFindings
from regulars.segments.grouping import fit_grouping
from regulars.segments.model import Segments, fit_segments, purchases
from regulars.segments.places import attributes_of, find_places
from regulars.segments.profile import UNKNOWN, Profile, Tally, profile_segments, tally_segments
from regulars.segments.settings import SegmentSettings
from regulars.stats.intervals import Estimate

MOST_LINES = 4_000_000
LEAST_CUSTOMERS = 2000  # sampled even where they have more lines than that
REGROUPED_CUSTOMERS = 20_000
MOST_PRODUCTS = 10
NOT_REAL = {"no structure", "do not recur"}
FIRM, OVERLAPPING, ROUGH = 0.75, 0.3, 0.2  # the least stability for each


@dataclass(frozen=True)
class SegmentAnalysis(Analysis[SegmentSettings, SegmentFindings]):
    """Adds `segment` and `segment_name`."""

    settings, tracked = SegmentSettings, "segment"

    model: Segments
    profile: Profile
    as_of: date
    money: bool

    @classmethod
    def fit(cls, job: Job[SegmentSettings]) -> Self:
        """Fit on everyone, or in a large shop on a sample. Everyone is profiled as they are scored."""
        orders, settings = job.orders, job.settings
        if "item" not in orders.roles:
            raise UnsupportedError("Segments need each line's product. Name its column with --map item=COLUMN.")
        if not orders.n_customers:
            raise UnsupportedError("Segments need to know who ordered. Name that column with --map customer=COLUMN.")
        share = orders.sample_share(MOST_LINES, 2 * settings.most_customers, LEAST_CUSTOMERS)  # the checks compare two
        previous = Segments.load(job.previous / "model") if job.previous else None
        sample = orders.sample(share, guests=False)
        model = fit_segments(sample, orders.items, settings.model_copy(update={"names": {}}), previous)
        labels = model.grouping.labels(purchases(sample, settings))
        places = find_places(labels, attributes_of(sample, orders.people))
        model = model.renamed(settings.names, places if places and len(places.values) == len(model.segments) else None)
        for gone in sorted(settings.names.keys() - {str(segment.id) for segment in model.segments}):
            log.warning("There is no segment %s now, so the name %r is not used.", gone, settings.names[gone])
        return cls(model, UNKNOWN, orders.as_of, "amount" in orders.roles)

    def score(self, shard: Shard, customers: pl.DataFrame) -> pl.DataFrame:
        return self.model.score(shard)

    def tally(self, shard: Shard) -> Tally:
        return tally_segments(self.model, shard)

    def with_tally(self, sums: tuple, items: pl.DataFrame) -> Self:
        return replace(self, profile=profile_segments(self.model, Tally(*sums), items))

    def regroup(self, shard: Shard, count: int) -> np.ndarray | None:
        """Labels from groups found afresh on earlier orders, for a backtest; None if too few had ordered by then."""
        settings = self.model.grouping.settings
        settings = settings.changed(count=count, sample=min(settings.most_customers, REGROUPED_CUSTOMERS))
        bought = purchases(shard, settings)
        try:
            return fit_grouping(bought, settings, check=False).labels(bought)
        except InputError:
            return None

    def records(self) -> dict[str, Any]:
        return {"model": self.model, "sizes": self.profile.sizes, "profile": self.profile.products}

    def findings(self, customers: pl.LazyFrame) -> SegmentFindings:
        grouping, segments, sizes = self.model.grouping, self.model.segments, self.profile.sizes
        favourites = {segment.id: segment.favourites for segment in segments}
        measure: Any = "revenue" if self.money and sizes.select(pl.sum("revenue") > 0).item() else "orders"
        sizes = sizes.with_columns(
            favourites=pl.Series([favourites[number] for number in sizes["segment"]], dtype=pl.List(pl.String)),
            customer_share=pl.col("customers") / pl.sum("customers"),
            business=measure,
            business_share=pl.col(measure) / pl.sum(measure),
            business_each=pl.col(measure) / pl.col("customers"),
        )
        top, caveats, stability = int(np.argmax(sizes[measure].to_numpy())), self._caveats(), grouping.stability or 0
        firmness: Any = "firm" if stability >= FIRM else "overlapping" if stability >= OVERLAPPING else "rough"
        rebuilt = self.model.last_id > len(segments) or any(segment.carried_over for segment in segments)
        model, gain = grouping.model, None
        if test := grouping.gain:
            gain = Figure(**Estimate.around(test.nats, test.error)._asdict(), people=grouping.fitted_on)
        return SegmentFindings(
            settings=grouping.settings,
            measure=measure,
            segments=sizes,
            products=self.profile.products.group_by("segment", maintain_order=True).head(MOST_PRODUCTS),
            top=top,
            top_share=Figure(value=sizes["business_share"][top], people=sizes["customers"][top], caveats=caveats),
            stability=grouping.stability,
            firmness="not real" if caveats.keys() & NOT_REAL else firmness,
            new=sorted(segment.id for segment in segments if not segment.carried_over) if rebuilt else None,
            method=model.method,
            fitted_on=grouping.fitted_on,
            accuracy=(model.accuracy, model.naive_accuracy) if isinstance(model, ClusterClassifier) else None,
            gain=gain,
            gains={one.count: one.nats for one in grouping.gains},
            hidden=HIDDEN,
            least_gain=LEAST_GAIN,
        )

    def audiences(self, findings: SegmentFindings, customers: pl.LazyFrame) -> list[Action]:
        """The segment with the most business, if the segments are real and are tastes rather than places."""
        if findings.firmness == "not real" or self.model.follows:
            return []
        number = findings.segments["segment"][findings.top]
        return [Action(name=f"segment-{number}-{self.as_of}", audience=Audience(segment=[str(number)]))]

    def _caveats(self) -> Caveats:
        grouping, segments, caveats = self.model.grouping, self.model.segments, Caveats()
        if len(self.profile.sizes) < 2 or not (grouping.gain and grouping.gain.real):
            caveats["no structure"] = {}
        elif (grouping.stability or 0) < ROUGH:
            caveats["do not recur"] = {}
        elif self.model.follows:
            caveats["follows"] = {"attribute": self.model.follows}
        if (grouping.settings.count or 0) > len(segments):
            caveats["fewer than asked"] = {"asked": grouping.settings.count, "found": len(segments)}
        if self.profile.unplaced:
            caveats["unplaced"] = {"people": self.profile.unplaced, "segment": segments[grouping.mainstream].shown}
        return caveats
