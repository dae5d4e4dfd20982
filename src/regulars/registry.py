"""Every analysis, named once. Settings tables, `--only`, `--set` and the report's pages all follow from this."""

from typing import NamedTuple


class Entry(NamedTuple):
    """Where an analysis is. Each `module:name` is imported only when it is needed."""

    analysis: str
    """Its subclass of `Analysis`."""
    findings: str
    """Its subclass of `Findings`."""
    pages: str
    """A function from those findings and the shop's folder to a list of pages."""
    titles: list[str]
    """Of those pages, which say why the analysis is missing when it is."""
    carried_over: bool = False
    """Whether what it saved is kept through builds that leave it out."""
    after: str | None = None
    """An earlier analysis that it reads from `Job.earlier`. Apart from that, they are all fitted side by side."""
    turn: int = 0
    """The lowest start first. Those that spend longest in Python go last, to run beside the offers' compiled code."""


ANALYSES = {  # in the order of their columns and pages
    "segments": Entry(
        "regulars.segments.analysis:SegmentAnalysis",
        "regulars.segments.findings:SegmentFindings",
        "regulars.report.pages.segments:pages",
        ["Segments"],
        carried_over=True,  # so that segments keep their ids
    ),
    "value": Entry(
        "regulars.value.analysis:ValueAnalysis",
        "regulars.value.findings:ValueFindings",
        "regulars.report.pages.value:pages",
        ["Value", "Slipping"],
        turn=1,
    ),
    "repeat": Entry(
        "regulars.repeat.analysis:SecondOrderAnalysis",
        "regulars.repeat.findings:SecondOrderFindings",
        "regulars.report.pages.second_order:pages",
        ["Second order"],
        turn=2,
    ),
    "reorder": Entry(
        "regulars.reorder.analysis:ReorderAnalysis",
        "regulars.reorder.findings:ReorderFindings",
        "regulars.report.pages.reorder:pages",
        ["Reorders"],
    ),
    "offers": Entry(
        "regulars.offers.analysis:OfferAnalysis",
        "regulars.offers.findings:OfferFindings",
        "regulars.report.pages.offers:pages",
        ["Offers"],
        after="segments",
    ),
}
