"""Live tests and the kiosk's opinions: for the staff page, for Did it work, and for Python."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.core.display import Shown
from regulars.core.text import counted
from regulars.experiments.live import OF_OFFERS, WHOLE_ORDER
from regulars.pipeline.live import WINDOW, LiveResult, OpinionTally
from regulars.store.serve_settings import NO_OFFER, LiveTestPlan

MODELS = {
    "blend": "Personal offers",
    "popular": "Best sellers",
    "segment-top": "Their segment's favourites",
    "rules": "Your rules",
    "segment-rules": "Your rules, by segment",
    "item-knn": "Similar products",
    "user-knn": "Similar customers",
    NO_OFFER: "No offers",
}
"""Each way of making offers, as an owner or their staff know it."""
_POINTS = 200
_METHOD = Text(
    "Everyone who was assigned counts once, in the arm and channel of their first reply, whether or not they bought. "
    "Revenue is that of whole orders, less refunds: an offer that is taken may only replace something else. Orders "
    "count from a person's first reply until a day after the test's last, or until they enter another test."
)


class LiveTest(Shown, LiveResult):
    """One live test so far."""

    currency: str | None = None

    def lead(self) -> str:
        """The finding in a sentence or two. Only whole-order revenue names a winner."""
        if self.comparison is None:
            return f"The live test “{self.plan.name}” has an arm with nobody in it yet."
        revenue = [effect for effect in self.comparison.results if effect.metric == "revenue"]
        clear = [
            f"“{effect.arm}” earns {'more' if effect.verdict == 'better' else 'less'} per person than "
            f"“{self.plan.control}”: {effect.relative_change() if effect.relative is not None else effect.change()}"
            for effect in revenue
            if effect.verdict != "cannot tell"
        ]
        unclear = f"no arm can {'yet ' * self.running}be told from “{self.plan.control}” on revenue"
        return f"In the live test “{self.plan.name}”, {'; '.join(clear) or unclear}."

    def evidence(self) -> list[Block]:
        """What the finding rests on."""
        facts = {
            "State": "Running" if self.running else "Ended",
            "People": show(self.totals["people"].sum()),
            "Since" if self.running else "Ran": f"{self.first_day}" + f" to {self.last_day}" * (not self.running),
        }
        heading: list[Block] = [Facts(facts), _arms(self.plan)]
        totals = self._totals()
        if self.comparison is None:
            return [*heading, *totals]
        overall = self.comparison.model_copy(update={"breakdown": []})
        if whole := [
            e for e in overall.results if e.metric in WHOLE_ORDER and None not in (e.relative_low, e.relative_high)
        ]:
            heading.append(overall.model_copy(update={"results": whole}).chart())
        blocks = [*heading, *totals, *overall.blocks()[2:]]  # less the lead, and its doubt about randomising
        if self.comparison.breakdown:
            tables = [block for block in self.comparison.blocks() if isinstance(block, Table)]
            blocks.append(Details("Each channel on its own", [*tables[1:]]))
        return blocks

    def blocks(self) -> list[Block]:
        """The finding and its evidence."""
        return [Text(self.lead()), *self.evidence()]

    def _totals(self) -> list[Block]:
        formats = {"Revenue": "money", "Offer revenue": "money", "Offers bought": ",.0f"}
        sums = self.totals.group_by("arm").agg(pl.sum("people", *WHOLE_ORDER, *OF_OFFERS))
        arms = pl.DataFrame({"arm": list(self.plan.arms)}).join(sums, on="arm", how="left", maintain_order="left")
        blocks: list[Block] = [Table(arms.fill_null(0).rename(str.capitalize), "Totals by arm", formats)]
        if self.totals["channel"].n_unique() > 1:
            blocks.append(Table(self.totals.rename(str.capitalize), "Totals by channel", formats))
        if self.early_orders:
            early = f"Left out: {counted(self.early_orders, 'order')} dated before the person's first reply."
            blocks.append(Text(f"{early} If that is many, check the shop's time zone and the till's clock.", "note"))
        return blocks


def _arms(plan: LiveTestPlan) -> Text:
    ways = {name: MODELS[arm.model] for name, arm in plan.arms.items()}
    arms = (name if name == way else f"{name} ({way.lower()})" for name, way in ways.items())
    return Text(f"Arms: {', '.join(arms)}.", "note")


class Opinions(Shown, OpinionTally):
    """What people said of the offers that they were shown."""

    def page(self) -> Page:
        """Accuracy as a moving average, opinions by model, and the questionnaire."""
        n = len(self.accuracy)
        lead = f"People called {self.accuracy[-1]:.0%} of the latest {min(n, WINDOW)} offers good." if n else ""
        method = Text(
            "Accuracy is the share of rated offers that were called good. Only a visit's last word on a product "
            "counts. In the table each visit has one vote, and the interval is Wilson's at 95%. Those who choose to "
            "answer may differ from those who do not, and liking an offer is not buying it."
        )
        lead = lead or "Nobody has rated an offer yet. Opinions from the kiosk and from your site appear here."
        return Page("Opinions", lead, [*self._ratings(), *self._answers()], [method])

    def blocks(self) -> list[Block]:
        """The page, without its method."""
        page = self.page()
        return [Text(page.lead), *page.blocks]

    def _ratings(self) -> list[Block]:
        if not (n := len(self.accuracy)):
            return []
        points = np.unique(np.linspace(WINDOW - 1 if n > 2 * WINDOW else 0, n - 1, _POINTS).astype(int))
        title, good = f"Accuracy, as a moving average of {WINDOW} opinions", self.accuracy[points].tolist()
        counts = (points + 1).tolist()
        chart = Chart("line", title, counts, [Series("Called good", good)], ".0%", "Opinions, oldest first", ",.0f")
        shares = {"good": "Called good", "low": "At least", "high": "At most"}
        data = self.by_model.with_columns(pl.col("model").cast(pl.String).replace(MODELS)).rename({"model": "offers"})
        data = data.rename(lambda name: shares.get(name, name.capitalize()))
        table = Table(data, "Opinions by kind of offer", dict.fromkeys(shares.values(), ".0%"))
        return [chart, table] if n > 1 else [table]

    def _answers(self) -> list[Block]:
        return [
            Table.of(rows, str(question), answer="Answer", people="People", share=("Share", ".0%"))
            for (question,), rows in self.answers.group_by("question", maintain_order=True)
        ]


def live_page(results: Sequence[LiveResult], plan: LiveTestPlan | None = None) -> Page:
    """The latest test, with earlier ones folded away. `plan` is the running one's, which may have had no reply yet."""
    tests = sorted((LiveTest(**dict(result)) for result in results), key=lambda test: not test.running)
    earlier: list[Block] = [Details(f"Earlier: {test.plan.name}", test.blocks()) for test in tests]
    if plan and not any(test.running for test in tests):
        channels = f", on the channel {' or '.join(plan.channels)}" * bool(plan.channels)
        rule = f"A request for offers takes part if it has a customer or a visitor and names no model{channels}."
        who = Text(rule, in_app=f"People join it as your site or kiosk shows them offers{channels}.")
        lead = f"The live test “{plan.name}” is ready, and nobody has had a reply in it yet."
        return Page("Live test", lead, [_arms(plan), who, *earlier], [_METHOD])
    if not tests:
        return Page("Live test", "No live test has begun. Describe one under [serve.test] in regulars.toml.")
    return Page("Live test", tests[0].lead(), [*tests[0].evidence(), *earlier[1:]], [_METHOD])


def with_live_tests(page: Page, results: Sequence[LiveResult], *, alone: bool) -> Page:
    """Did it work, with the live tests after its campaigns or, if they are `alone`, in their place."""
    live = live_page(results)
    if alone:
        return Page(page.title, live.lead, live.blocks, live.method)
    blocks = [*page.blocks, Heading("Live tests of offers"), Text(live.lead), *live.blocks]
    return Page(page.title, page.lead, blocks, page.method + live.method)
