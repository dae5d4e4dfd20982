"""What the campaign verbs return."""

from pathlib import Path

import polars as pl

from regulars.campaigns.records import Campaign
from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.record import Record
from regulars.report.pages import campaigns as words


class Planned(Shown, Campaign):
    """A campaign, and the list that was written for it."""

    shop: Path
    list_file: Path | None
    """None after a dry run."""
    listed: int
    notes: list[str]

    def blocks(self) -> list[Block]:
        blocks = [*words.plan_blocks(self), *(Text(text=note, tone="warning") for note in self.notes)]
        if self.list_file is None:
            return [*blocks, Text(text="\nThis was a dry run: nothing was recorded or written.")]
        where = Text(text=f"\nList of {self.listed:,}: {self.list_file}")
        if self.finished:
            return [*blocks, where, Text(text="This campaign is over. For a new one, use a new name.", tone="warning")]
        return [*blocks, where, *words.measure_blocks(self, self.shop)]


class Measured(Shown, Campaign):
    """A campaign with its `result`."""

    shop: Path
    lesson: str | None
    """What it teaches about whom to mail next."""

    def blocks(self) -> list[Block]:
        blocks = [Text(text=words.finding(self)), *words.result_blocks(self)]
        if self.lesson:
            blocks.append(Text(text=f"\n{self.lesson}"))
        return [*blocks, *(words.again_blocks(self, self.shop) if self.status == "worked" else [])]


class Campaigns(Shown, Record):
    """A shop's campaigns, oldest first."""

    campaigns: list[Campaign]

    def table(self) -> pl.DataFrame:
        """A row for each."""
        return words.campaigns_table(self.campaigns).data

    def blocks(self) -> list[Block]:
        if not self.campaigns:
            return [Text(text="No campaign has been planned. Start one with `regulars campaign plan`.")]
        return [words.campaigns_table(self.campaigns)]
