"""CSV and its relatives: the encoding, the separator, and cuts that let tasks parse a file side by side."""

import codecs
import csv
import io
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import encoding_of
from regulars.ingest.sources.header import dated_rows_above, find_header, is_figure, is_heading, known_count
from regulars.ingest.sources.tables import LINE, InputTable, are_numbered, check_width, numbered, take

PIECE_BYTES = 24 << 20
LONGEST_LINE = 1 << 20
_BLOCK = 1 << 17  # small enough to stay in the processor's cache
_MOST_QUOTED_LINES = 10_000  # past that, an open quote was a stray one
_ONE_CELL = re.compile(r'"((?:[^"]|"")*+)"\s*')
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


def as_utf8(path: Path, name: str, encoding: str | None, scratch: Path) -> tuple[Path, str]:
    """The file as UTF-8 with line feeds, copied only if it must be, and the encoding that it had."""
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(
            f"--encoding {encoding!r} is not a known encoding. Try one such as cp1251.", setting="encoding"
        ) from None
    with path.open("rb") as file:
        blocks = iter(lambda: (file.read(_BLOCK), file.readline(LONGEST_LINE)), (b"", b""))
        head = b"".join(next(blocks, ()))
        telling = next((block for block in blocks if not all(map(bytes.isascii, block))), ())
        found = encoding_of(b"".join([head, *telling]), encoding)
    if found.startswith("utf-8") and b"\r" not in head.replace(b"\r\n", b"").rstrip(b"\r"):
        return path, "UTF-8"
    copy = scratch / uuid4().hex
    try:
        with path.open(encoding=found) as text, copy.open("w", encoding="utf-8", newline="") as out:
            shutil.copyfileobj(text, out)
    except UnicodeError:
        raise _not_text(name) from None
    return copy, found.upper().removesuffix("-SIG").replace("CP", "Windows-")


def unwrapped(path: Path, scratch: Path) -> Path:
    """A UTF-8 file as it was before a spreadsheet took each row for one cell, and saved that in quotes."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
        top = [line for line in islice(iter(lambda: text.readline(LONGEST_LINE), ""), 20) if line.strip()]
        rows = [_unquoted(line) for line in top if _ONE_CELL.fullmatch(line)]
        widths = ({len(row) for row in _rows([_unquoted(top[0]), *rows], mark)[0]} for mark in ",;\t")
        if not rows or not any(len(width) == 1 and min(width) > 2 for width in widths):
            return path
        text.seek(0)
        with (copy := scratch / uuid4().hex).open("w", encoding="utf-8", errors="surrogateescape", newline="") as out:
            out.writelines(map(_unquoted, text))
    return copy


def _unquoted(line: str) -> str:
    return cell[1].replace('""', '"') + "\n" if (cell := _ONE_CELL.fullmatch(line)) else line


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not a table of text in one known encoding throughout. "
        "Save it as CSV UTF-8, or name its encoding with --encoding.",
        setting="encoding",
    )


@dataclass(frozen=True)
class TextRows:
    """Whole rows of a file, from byte `start` and line `first`."""

    name: str
    path: Path
    start: int
    size: int
    first: int
    rows: int
    separator: str
    names: list[str]
    padded: bool
    """Whether spaces follow the separators."""

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        data = self._bytes()
        rows = None if self.padded else self._regular(data)
        return take(self._irregular(data) if rows is None else rows, [LINE, *columns])

    def digest(self) -> str:
        return sha256(self._bytes()).hexdigest()

    def head(self, rows: int, columns: Sequence[str]) -> pl.DataFrame:
        """So many of its first rows, for which it is seldom all parsed."""
        if 4 * rows < self.rows:
            _, size, _, lines = next(_cuts(self.path, self.start, self.first, self.size * 2 * rows // self.rows))
            if size < self.size and len(some := replace(self, size=size, rows=lines).load(columns)) >= rows:
                return some.head(rows)
        return self.load(columns).head(rows)

    def widths(self, lines: Sequence[int]) -> list[int]:
        """How many cells the rows that start on those lines have."""
        text = self._bytes().decode(errors="replace").split("\n")
        return [len(next(iter(_rows(text[line - self.first :][:50], self.separator)[0]), self.names)) for line in lines]

    def against_header(self, cells: int) -> str:
        """A row's count of cells beside the table's, for a message."""
        if are_numbered(self.names):
            return f"{cells} cells where others have {len(self.names)}, and no header shows which is which"
        return f"{cells} cells under {len(self.names)} headers"

    def _too_wide(self, line: int, cells: list[str], after_a_gap: bool) -> InputError:
        if after_a_gap and is_heading(cells):
            return InputError(f"{self.name}, line {line} heads a second table. Save the first as a file of its own.")
        return InputError(
            f"{self.name}, line {line} has {self.against_header(len(cells))}. "
            f"Put quotes around any value that holds {self.separator!r}."
        )

    def _bytes(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.size)

    def _regular(self, data: bytes) -> pl.DataFrame | None:
        """Every column is parsed, since only then does Polars notice a row with too many cells."""
        schema = dict.fromkeys(self.names, pl.String)
        quote = '"' if b'"' in data else None  # without quotes it is faster
        try:
            rows = pl.read_csv(data, has_header=False, separator=self.separator, schema=schema, quote_char=quote)
        except pl.exceptions.PolarsError:
            return None
        if len(rows) == self.rows:
            return numbered(rows, self.first)
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        lines = self.first + pl.int_range(pl.len()) + breaks.cum_sum() - breaks
        return rows.with_columns(lines.cast(pl.UInt32).alias(LINE))

    def _irregular(self, data: bytes) -> pl.DataFrame:
        """Rows as people type them: inch marks in bare cells, spaces before quotes, separators left over."""
        try:
            text = re.sub(rf'"[ ]+(?=[{self.separator.strip()}\r\n]|\Z)', '"', data.decode())
        except UnicodeError:
            raise _not_text(self.name) from None
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=self.separator, skipinitialspace=True, strict=True)
        width, line, rows = len(self.names), self.first, list[list[object]]()
        try:
            for cells in reader:
                if "".join(cells[width:]).strip():
                    raise self._too_wide(line, cells, bool(rows) and sum(map(bool, rows[-1][1:])) < 2)
                rows.append([line, *(cell or None for cell in cells[:width]), *[None] * (width - len(cells))])
                line = self.first + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line} has a quote that is not closed properly ({error}). "
                "Close it, and double any quote inside a quoted value."
            ) from None
        return pl.DataFrame(rows, {LINE: pl.UInt32, **dict.fromkeys(self.names, pl.String)}, orient="row")


def delimited_table(path: Path, name: str, encoding: str, known: Collection[str]) -> InputTable:
    """The table in a UTF-8 file."""
    with path.open("rb") as file:
        raw = list(islice(iter(lambda: file.readline(LONGEST_LINE), b""), 200))
    if any(len(line) == LONGEST_LINE for line in raw):
        raise InputError(f"{name} has a line of over {LONGEST_LINE:,} bytes, which is the limit. Export it as CSV.")
    if raw and b"\0" in raw[0]:
        raise _not_text(name)
    lines = [line.decode("utf-8-sig", errors="replace") for line in raw]
    if not "".join(lines).strip():
        raise InputError(f"{name} is empty: it has no header and no orders or other rows. Export it again.")
    if re.fullmatch(r'"?sep=."?\W*', lines[0], re.IGNORECASE):
        lines[0] = "\n"  # Excel's hint is not a row
    separators = ["\t"] if _is_titled_list(lines) else list(_SEPARATORS)
    separator = max(separators, key=lambda candidate: _fit(_rows(lines, candidate)[0], candidate, known))
    rows, ends = _rows(lines, separator)
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{name} has no header and no orders or other rows that can be read. Export it again.")
    check_width(name, max(map(len, rows)))
    skipped, names = find_header(rows, known)
    above = ends[skipped - 1] if skipped else 0
    padded = separator == " " or any(f'{separator} "' in line for line in lines) or f"{separator} " in lines[above - 1]
    mark = len(codecs.BOM_UTF8) if raw[0].startswith(codecs.BOM_UTF8) else 0
    cuts = _cuts(path, sum(map(len, raw[:above])) or mark, above + 1, PIECE_BYTES)
    pieces = [TextRows(name, path, *cut, separator, names, padded) for cut in cuts]
    cells = [[cell or None for cell in (row + [""] * len(names))[: len(names)]] for row in rows[skipped:]]
    sample = pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")
    form = f"{encoding} text with {_SEPARATORS[separator]}"
    return InputTable(name, names, pieces, sample, form, False, "line", passed_over=dated_rows_above(rows, skipped))


def _is_titled_list(lines: list[str]) -> bool:
    """Whether a list of ids or addresses has sentences above it, whose commas would pass for separators."""
    titles = [n for n, line in enumerate(lines) if re.search(r"[,;\t|]", line)]
    listed = [line.strip() for line in lines[max(titles, default=0) + 1 :] if line.strip()]
    prose = all(n < 5 and re.fullmatch(r"(?:[^,;\t|]|[,;] )+", lines[n]) for n in titles)
    return prose and len(listed) >= len(titles) > 0 and " " not in listed[-1] and bool(re.search(r"[@\d]", listed[-1]))


def _rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows in these lines, and the line on which each ends."""
    reader, rows, ends = csv.reader(lines, delimiter=separator, skipinitialspace=True), [], []
    try:
        for row in reader:
            rows.append(row[:-1] if separator == " " and row[-1:] == [""] else row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # the rows so far are enough to go by; a real fault is named when the rows are loaded
    return rows, ends


def _fit(rows: list[list[str]], separator: str, known: Collection[str]) -> tuple[bool, int, bool, float, int]:
    """How well a separator explains the first rows: by the headers or figures that it reveals, then by evenness."""
    widths = Counter(len(row) for row in rows if any(row))
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    even = count / max(widths.total(), 1)
    if separator == " ":
        return False, 0, False, 2 * (width > 1 and even == 1), 0
    familiar = max((known_count(row, known) for row in rows[:30] if len(row) > 1), default=0)
    figures = 2 * sum(len(row) > 1 and any(map(is_figure, row)) for row in rows[:30]) > sum(map(any, rows[:30]))
    fits = familiar > 1 or figures or (width > 1 and even > 0.5)
    return fits, familiar if familiar > 1 else 0, figures, even, width


def _cuts(path: Path, start: int, first: int, least: int) -> Iterator[tuple[int, int, int, int]]:
    """The start, size, first line and line count of each piece. No cut falls inside a quoted value."""
    with path.open("rb") as file:
        file.seek(start)
        while True:
            size = lines = quotes = extra = 0
            last = b""
            while size < least and (block := file.read(min(least, _BLOCK))):
                size, lines, quotes, last = (
                    size + len(block),
                    lines + _count(block, b"\n"),
                    quotes + _count(block, b'"'),
                    block,
                )
            while (quotes % 2 or last[-1:] != b"\n") and extra < _MOST_QUOTED_LINES and (block := file.readline()):
                size, lines, quotes, last = (
                    size + len(block),
                    lines + block.count(b"\n"),
                    quotes + block.count(b'"'),
                    block,
                )
                extra += 1
            if not size:
                return
            lines += last[-1:] != b"\n"
            yield start, size, first, lines
            start, first = start + size, first + lines


def _count(block: bytes, mark: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(mark))) if mark in block else 0
