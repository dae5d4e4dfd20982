"""Blocks as terminal text and as HTML."""

import io
from collections.abc import Iterator, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Table, Text
from regulars.core.money import in_currency

if TYPE_CHECKING:
    from jinja2 import Environment
    from rich.console import Console

PLOTLY = "application/vnd.plotly.v1+json"
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\ufffd")


class Shown:
    """Gives a result that defines `blocks` its terminal and notebook forms. List it first among the bases.

    If the result has a `currency`, its amounts are shown in that.
    """

    def blocks(self) -> Sequence[Block]:
        """What a reader should see of this result."""
        raise NotImplementedError

    def as_json(self) -> Any:
        """What `--json` prints: by default, the fields of a result that is a Pydantic model."""
        return self.model_dump(mode="json")  # type: ignore[attr-defined]

    def print_to(self, console: "Console") -> None:
        """Print the blocks."""
        with in_currency(getattr(self, "currency", None)):
            print_blocks(self.blocks(), console)

    def __repr__(self) -> str:
        from rich.console import Console

        text = io.StringIO()
        self.print_to(Console(file=text, width=120, force_jupyter=False, color_system=None))
        return text.getvalue().rstrip()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        with in_currency(getattr(self, "currency", None)):
            return _html(self.blocks())

    def _ipython_display_(self) -> None:
        """Show the blocks in order. Charts go as Plotly's figures, and as tables for a notebook that draws none."""
        display, figure = resolve_name("IPython.display:display"), resolve_name("regulars.report.charts:figure")
        text = repr(self)
        with in_currency(getattr(self, "currency", None)):
            for block in self.blocks():
                html = _html([Heading(block.title) if isinstance(block, Chart) else block])
                display({"text/html": html, "text/plain": text}, raw=True)
                text = ""  # a terminal gets it all at once
                if isinstance(block, Chart):
                    drawn = {name: part for name, part in figure(block).items() if name != "narrow"}
                    numbers = _html([resolve_name("regulars.report.document:chart_table")(block)])
                    display({PLOTLY: drawn, "text/html": numbers, "text/plain": ""}, raw=True)


def _html(blocks: Sequence[Block]) -> str:
    return templates().get_template("notebook.html").render(blocks=blocks)


@cache
def templates() -> "Environment":
    """The Jinja environment, with autoescape on."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("regulars", "report/templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def print_blocks(blocks: Sequence[Block], console: "Console") -> None:
    """Print with no spaces at the ends of lines, and each command on one line so that it can be pasted."""
    from rich import text

    for renderable in _renderables(blocks):
        if isinstance(renderable, text.Text) and renderable.no_wrap:
            console.print(renderable, soft_wrap=True)
            continue
        for segments in console.render_lines(renderable, pad=False):
            line = text.Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            console.print(line, soft_wrap=True)


def _renderables(blocks: Sequence[Block]) -> Iterator[Any]:
    from rich import box, table, text

    def plain(words: str, style: str = "", no_wrap: bool | None = None) -> text.Text:
        """Text in which neither Rich markup nor escape codes take effect."""
        return text.Text(words.translate(_CONTROLS), style, no_wrap=no_wrap)

    for block in blocks:
        match block:
            case Heading():
                yield plain(f"\n{block.text}", "bold")
            case Text(tone="command"):
                yield plain(f"  {block.text}", "cyan", no_wrap=True)
            case Text():
                yield plain(block.text, "yellow" if block.tone == "warning" else "")
            case Facts():
                grid = table.Table.grid(padding=(0, 2))
                for label, value in block.values.items():
                    grid.add_row(plain(label), plain(value, "bold"))
                yield grid
            case Table():
                if block.title:
                    yield plain(f"\n{block.title}", "bold")
                grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
                for name, numeric in zip(block.data.columns, block.numeric(), strict=True):
                    grid.add_column(plain(name), justify="right" if numeric else "left", overflow="fold")
                for row in block.cells():
                    grid.add_row(*map(plain, row))
                yield grid
            case Details():
                yield from _renderables([Heading(block.title), *block.blocks])
