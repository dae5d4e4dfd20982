"""From orders or an action log to each new buyer's chance of coming back."""

from typing import Any

from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.progress import log
from regulars.core.threads import own_threads
from regulars.pipeline.reading import Reading
from regulars.pipeline.repeat import SUBMISSION, RepeatFeatures, RepeatScores, feature_table, predict
from regulars.report.document import render
from regulars.report.pages.data import data_page
from regulars.report.pages.repeat import repeat_brief, repeat_pages, repeat_warnings
from regulars.requests.options import verb
from regulars.requests.repeat import FeaturesRequest, RepeatRequest


class RepeatResult(Shown, RepeatScores):
    """What `predict_repeat` returns."""

    def blocks(self) -> list[Block]:
        entry = {} if self.submission is None else {"Entry": SUBMISSION}
        names = {"Report": "report.html", "Pairs": "pairs.csv", **entry}
        saved = "".join(f"\n{label + ':':8}{self.path / name}" for label, name in names.items()) if self.path else ""
        return [*repeat_brief(self.findings), *([Text(saved)] if saved else [])]

    def as_json(self) -> dict[str, Any]:
        """Where the results are, what was asked, and how each model did."""
        study, scores = self.study, self.comparison
        return {
            "folder": self.path and str(self.path),
            "report": self.path and str(self.path / "report.html"),
            **study.question.model_dump(mode="json", include={"target", "recent", "horizon", "as_of"}),
            "model": study.fitted.name,
            "pairs": study.pairs,
            "expected": study.expected,
            "comparison": None if scores is None else scores.fill_nan(None).to_dicts(),
            "warnings": repeat_warnings(self.findings),
        }


@verb(RepeatRequest, "source", "out")
@own_threads()
def predict_repeat(request: RepeatRequest) -> RepeatResult:
    """Predict which new buyers will come back, and save the pairs and the report in `out` if that is given."""
    result = RepeatResult(**vars(predict(request, _report)))
    for warning in repeat_warnings(result.findings):
        log.warning("%s", warning)
    return result


@verb(FeaturesRequest, "source")
def repeat_features(request: FeaturesRequest) -> RepeatFeatures:
    """The features of `pairs`, or else of the new buyers, as they were at the end of `as_of`, in their own units."""
    return feature_table(request)


def _report(result: RepeatScores, reading: Reading) -> str:
    asked, title = result.study.question, result.path.name if result.path else ""
    pages = [*repeat_pages(result.findings), data_page(reading.receipt)]
    return render(title, f"History from {asked.first_day} to {asked.as_of}", pages)
