"""Charts as Plotly figures. Series differ by dash or pattern as well as by colour."""

import math
import re
import textwrap
from html import escape
from os.path import commonprefix
from typing import Any

from regulars.core.blocks import Chart, Numbers, Series
from regulars.core.money import affixes

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#882255"]  # Okabe-Ito first
DASHES = ["solid", "dash", "dashdot", "longdash"]
PATTERNS = ["", "/", ".", "x"]
GREY = "#8a8f98"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def figure(chart: Chart) -> dict[str, Any]:
    """The chart's `data` and `layout`, what changes in that on a `narrow` screen, and its `config`."""
    labels = [x for x in chart.x if isinstance(x, str)]
    days = bool(labels) and all(_DAY.fullmatch(label) for label in labels)
    x_axis = _axis(chart.x_title, chart.x_format) | {"showgrid": False}
    y_axis = _axis(chart.y_title, chart.y_format) | {"rangemode": "normal" if _is_level(chart) else "tozero"}
    x: list[Any] = list(chart.x)
    if labels and not days:
        x = _labels(labels, 26 if chart.kind == "hbar" else 16)
        x_axis["type"] = "category"
    elif len(x) < 10 and not labels and all(isinstance(value, int) for value in x):
        x_axis["tickvals"] = x
    height = 340
    if chart.kind == "heatmap":
        data = [_heatmap(chart, x)]
        y_axis = _axis(chart.y_title, "") | {"type": "category", "autorange": "reversed", "showgrid": False}
        height = max(260, 110 + 20 * len(chart.series))
    else:
        data = [trace for n, series in enumerate(chart.series) for trace in _traces(chart, x, series, n)]
    if chart.kind == "hbar":
        x_axis, y_axis = y_axis | {"nticks": 7}, x_axis | {"autorange": "reversed", "ticklabelstandoff": 6, "dtick": 1}
        height = 110 + len(x) * max(36, 15 * len(chart.series))
    y_axis["automargin"] = "width"  # if it may also push the bottom margin, it fights the x axis for it
    layout = {
        "height": height,
        "margin": {"l": 10, "r": 16, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#23272f"},
        "xaxis": x_axis,
        "yaxis": y_axis,
        "barmode": "overlay" if _take_turns(chart) else "group",
        "showlegend": len(chart.series) > 1 and chart.kind != "heatmap",
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
    }
    signs = [escape(text, quote=False) for text in affixes()]
    narrow = _labels_above(chart, labels, layout) if chart.kind == "hbar" else {}
    if days or chart.kind in ("hbar", "heatmap"):
        narrow["xaxis"] = x_axis | {"nticks": 6 if chart.kind == "heatmap" else 4, "tickangle": 0}
    if days and len(labels) < 8 and all(label.endswith("-01") for label in labels):
        x_axis |= {"dtick": "M1", "tickformat": "%b %Y"}  # or a few months would get ticks for weeks
    return {
        "data": data,
        "layout": layout,
        "narrow": narrow,
        "config": {"displayModeBar": False, "locale": "shop", "locales": {"shop": {"format": {"currency": signs}}}},
    }


def _is_level(chart: Chart) -> bool:
    """Whether it is a line whose axis need not start at zero. One of money must, or a slight rise looks steep."""
    return chart.kind == "line" and not chart.y_format.endswith("money")


def _take_turns(chart: Chart) -> bool:
    """Whether no place has two bars, so that each can have its full width."""
    return all(sum(y is not None for y in place) < 2 for place in zip(*(one.y for one in chart.series), strict=False))


def _labels_above(chart: Chart, labels: list[str], layout: dict[str, Any]) -> dict[str, Any]:
    """The layout for a phone, where labels beside the bars would leave them no room."""
    bars, text = max(16, 11 * len(chart.series)), 26
    above = {"xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    above |= {"yshift": bars / 2 + 1, "bgcolor": "#fff", "borderpad": 0}  # the zero line and the grid pass behind
    count = len(chart.x)
    return {
        "height": 90 + count * (bars + text),
        "bargap": text / (bars + text),
        "yaxis": layout["yaxis"] | {"showticklabels": not labels, "autorange": False, "range": [count - 0.5, -0.8]},
        "annotations": [above | {"y": n, "text": label} for n, label in enumerate(_labels(labels, 44, lines=1))],
    }


def _labels(texts: list[str], width: int, lines: int = 2) -> list[str]:
    """Labels that fit. One that is too long loses the start that it shares with another, or else its end."""
    fitted, ranked = [], sorted(set(texts))
    for text in texts:
        if len(textwrap.wrap(text, width)) > lines:
            place = ranked.index(text)
            others = ranked[max(place - 1, 0) : place] + ranked[place + 1 : place + 2]
            shared = max((len(commonprefix([text, other])) for other in others), default=0)  # noqa: RUF071
            if (cut := text.rfind(" ", 0, shared) + 1 or shared) > width * lines / 2:
                text = f"{text[: width // 3].rstrip()}… {text[cut:]}"
        fitted.append(_label(text, width, lines))
    return _distinct(fitted)


def _label(text: str, width: int = 40, lines: int = 2) -> str:
    """Plotly reads a subset of HTML in labels, so users' text is escaped."""
    wrapped = textwrap.wrap(text, width, max_lines=lines, placeholder="…")
    return "<br>".join(escape(line, quote=False) for line in wrapped)


def _distinct(labels: list[str]) -> list[str]:
    """Plotly merges equal labels, so repeats get invisible suffixes."""
    return [label + "\u200b" * labels[:n].count(label) for n, label in enumerate(labels)]


def _axis(title: str, spec: str) -> dict[str, Any]:
    axis = {"title": {"text": _label(title, 32), "font": {"size": 13}}, "automargin": True, "fixedrange": True}
    return axis | _ticks(spec) | {"hoverformat": _d3(spec), "ticklabelstandoff": 4}


def _d3(spec: str) -> str:
    """In d3's formats, `$` stands for the currency, and comes after a minus sign."""
    return "$,.2~f" if spec.endswith("money") else spec


def _ticks(spec: str) -> dict[str, str]:
    """Ticks get as many decimals as they need, or those at 1.5% and 2% would read alike."""
    return {"tickformat": re.sub(r"\.\d~?(?=[f%]$)", ".4~", _d3(spec))}


def _numbers(values: Numbers) -> list[float | None]:
    return [float(f"{v:.8g}") if v is not None and math.isfinite(v) else None for v in values]


def _gaps(upper: Numbers, lower: Numbers) -> list[float | None]:
    return _numbers([None if a is None or b is None else a - b for a, b in zip(upper, lower, strict=True)])


def _traces(chart: Chart, x: list[Any], series: Series, n: int) -> list[dict[str, Any]]:
    colour = GREY if series.reference else COLOURS[n % len(COLOURS)]
    across, along = ("y", "x") if chart.kind == "hbar" else ("x", "y")
    trace: dict[str, Any] = {"name": _label(series.name), across: x, along: _numbers(series.y)}
    if chart.kind != "line":
        pattern = {"shape": PATTERNS[n % len(PATTERNS)], "solidity": 0.2, "fillmode": "overlay", "fgcolor": "#fff"}
        trace |= {"type": "bar", "orientation": "h" if chart.kind == "hbar" else "v"}
        trace["marker"] = {"color": colour, "pattern": pattern}
        if series.low is not None and series.high is not None:
            spans = {"array": _gaps(series.high, series.y), "arrayminus": _gaps(series.y, series.low)}
            trace[f"error_{along}"] = spans | {"symmetric": False, "color": "#23272f", "thickness": 1.2, "width": 3}
        return [trace]
    dash = "dot" if series.reference else DASHES[n % len(DASHES)]
    trace["mode"] = "lines+markers" if len(x) <= 24 and not series.reference else "lines"
    trace["line"] = {"color": colour, "dash": dash, "width": 2.2}
    if series.low is None or series.high is None:
        return [trace]
    edge = {"x": x, "mode": "lines", "line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
    band = {"y": _numbers(series.high), "fill": "tonexty", "fillcolor": f"{colour}2b"}
    return [edge | {"y": _numbers(series.low)}, edge | band, trace]


def _heatmap(chart: Chart, x: list[Any]) -> dict[str, Any]:
    return {
        "type": "heatmap",
        "x": x,
        "y": _labels([series.name for series in chart.series], 26),
        "z": [_numbers(series.y) for series in chart.series],
        "colorscale": [[0, "#f0f6fb"], [1, "#005a8f"]],
        "colorbar": {"thickness": 12, "outlinewidth": 0} | _ticks(chart.y_format),
        "zhoverformat": _d3(chart.y_format),
        "hoverongaps": False,
        "hovertemplate": "%{y}, %{x}: %{z}<extra></extra>",
        "xgap": 1,
        "ygap": 1,
    }
