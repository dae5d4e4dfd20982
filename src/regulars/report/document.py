"""Pages to one HTML file that opens offline."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from regulars.core.blocks import Chart, Page, Table
from regulars.core.display import templates
from regulars.report.charts import figure


def render(title: str, subtitle: str, pages: Sequence[Page]) -> str:
    """The whole report. It opens on its first page."""
    template = templates().get_template("report.html")
    return template.render(
        title=title, subtitle=subtitle, pages=pages, figure=figure, as_table=chart_table, plotly=_plotly()
    )


def chart_table(chart: Chart) -> Table:
    """A chart's numbers, for readers who cannot see or hover over it."""
    names = [chart.x_title or " "]
    for series in chart.series:
        names.append(series.name)
        while names[-1] in names[:-1]:
            names[-1] += " "
    values = [pl.Series(chart.x, strict=False), *(pl.Series(series.y, dtype=pl.Float64) for series in chart.series)]
    specs = [chart.x_format, *[chart.y_format.replace(".0%", ".1%")] * len(chart.series)]
    formats = {name: spec for name, spec in zip(names, specs, strict=True) if spec.endswith(("f", "%", "money"))}
    return Table(pl.DataFrame(dict(zip(names, values, strict=True))), formats=formats)


def _plotly() -> str:
    return plotly_script().read_text(encoding="utf-8")


def plotly_script() -> Path:
    """Plotly's script, found without importing its Python package."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).parent / "package_data" / "plotly.min.js"
