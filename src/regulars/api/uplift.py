"""From a past campaign to an uplift folder, and from that folder to a ranked list."""

from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.threads import own_threads
from regulars.ingest import Source
from regulars.pipeline.uplift import fit_and_save, score_table
from regulars.report.document import render
from regulars.report.pages.uplift import uplift_brief, uplift_page
from regulars.requests.options import verb
from regulars.requests.tables import FitUpliftRequest, ScoreUpliftRequest
from regulars.uplift import Uplift


class FittedUplift(Shown, Uplift):
    """What a campaign taught, and the folder in which that was saved, if any."""

    path: Path | None = None

    def blocks(self) -> list[Block]:
        saved = [Text(f"\nReport: {self.path / 'report.html'}")] if self.path else []
        return [*uplift_brief(self), *saved]

    def as_json(self) -> dict[str, Any]:
        return self.summary()

    def score(self, source: Source, out: str | Path | None = None, **how: Any) -> pl.DataFrame:
        """`score_uplift` with this model. The arguments are the rest of that function's."""
        return score_uplift(self, source, out, **how)


@verb(FitUpliftRequest, "source", "out")
@own_threads()
def fit_uplift(request: FitUpliftRequest) -> FittedUplift:
    """Learn whom to mail from a randomised campaign, and save the model and its report in `out` if that is given."""
    return FittedUplift(**dict(fit_and_save(request, _report)), path=request.out and request.out.absolute())


@verb(ScoreUpliftRequest, "fitted", "source", "out")
def score_uplift(request: ScoreUpliftRequest) -> pl.DataFrame:
    """The rows of `source`, unchanged and in order, with an `uplift` column; also written to `out` if that is given.

    `fitted` may also be the result of `fit_uplift`. Rows are scored whatever the verdict.
    """
    return score_table(request)


def _report(result: Uplift, folder: Path) -> str:
    subtitle = f"A campaign of {result.people:,} people, judged on {result.settings.subject}"
    return render(folder.name, subtitle, [uplift_page(result, folder)])
