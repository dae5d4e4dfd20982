"""Finding the header among a sheet's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from regulars.core.text import bare

_FIGURE = re.compile(r"[-+($€£' ]*\d[\d\s.,:/T+-]*[)$€£%Z]?")
_DAY = re.compile(r" *(?:\d{1,4}[-/.]\d\d?[-/.]\d\d|\d\d?[ -][^\W\d]{3,}[ -]\d\d|[^\W\d]{3,} \d\d?, \d{4})")
_MOST_TITLES = 10
_SHORT_NUMBER = re.compile(r"\d{1,4}")


def known_count(row: Iterable[str], known: Collection[str]) -> int:
    """How many different known headers a row holds."""
    return len({header for cell in row if len(cell) < 100 and (header := bare(cell)) in known})


def find_header(rows: Sequence[Sequence[str]], known: Collection[str]) -> tuple[int, list[str]]:
    """The number of rows before the data, and the column names. Titles and notes above the header are passed over.

    Without a header, columns are named by their numbers.
    """
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    width = max(map(len, filled))
    if width == 1:  # a list, whose titles are as wide as its header
        headers = (n for n, cells in enumerate(filled[:_MOST_TITLES]) if known_count(cells, known))
        if (header := next(headers, 0)) and all(" " in cell for cells in filled[:header] for cell in cells):
            return header + 1, distinct_names(rows[header])
    first_full = next(n for n, cells in enumerate(filled) if len(cells) == width)

    def likeness(n: int) -> tuple[int, bool, bool, int, int]:
        cells = filled[n]
        words = not any(_FIGURE.fullmatch(cell) for cell in cells)
        wide = len(cells) > width / 2
        familiar = known_count(cells, known) if words or n <= first_full else 0
        return familiar if familiar > 1 else 0, wide, words and n <= first_full, len(cells), -n

    best = max(range(min(first_full + 2, len(rows))), key=likeness)
    figures = [cell for cell in filled[best] if _FIGURE.fullmatch(cell)]
    like_the_next = len(figures) > 1 and not likeness(best)[0] and _same_figures(rows[best : best + 2])
    if (2 * len(figures) >= len(filled[best]) or like_the_next) and not _are_labels(figures):
        start = next(n for n, cells in enumerate(filled) if len(cells) > width / 2)
        return start, [str(n + 1) for n in range(max(map(len, rows)))]
    return best + 1, distinct_names(rows[best])


def is_figure(cell: str) -> bool:
    """Whether a cell is a number, a day or a time."""
    return bool(_FIGURE.fullmatch(cell.strip()))


def is_heading(row: Sequence[str]) -> bool:
    """Whether a row could head a table."""
    return sum(bool(cell.strip()) for cell in row) > 2 and not any(map(is_figure, row))


def dated_rows_above(rows: Sequence[Sequence[str]], header_end: int) -> int:
    """How many rows with a day another table has, above the one that is read."""
    start = next((n for n, row in enumerate(rows[: max(header_end - 1, 0)]) if is_heading(row)), header_end)
    return sum(any(map(_DAY.match, row)) for row in rows[start:header_end])


def _same_figures(rows: Sequence[Sequence[str]]) -> bool:
    """Whether two rows have their figures in the same places, one of them a day."""
    places = [[n for n, cell in enumerate(row) if is_figure(cell)] for row in rows]
    days = [[n for n, cell in enumerate(row) if _DAY.match(cell)] for row in rows]
    return len(rows) == 2 and len(set(places[0]) - set(places[1])) <= 1 and days[0] == days[1] != []


def _are_labels(figures: Sequence[str]) -> bool:
    """Whether numbers could head columns: years, sizes or the like, which are short and in order."""
    return all(map(_SHORT_NUMBER.fullmatch, figures)) and (numbers := list(map(int, figures))) in (
        sorted(set(numbers)),
        sorted(set(numbers), reverse=True),
    )


def distinct_names(cells: Sequence[str]) -> list[str]:
    """Headers tidied, with blank and repeated ones told apart."""
    seen: Counter[str] = Counter()
    names = []
    for n, cell in enumerate(cells):
        name = wanted = " ".join(unicodedata.normalize("NFC", cell).strip("\ufeff").split()) or f"(column {n + 1})"
        while seen[name]:
            seen[wanted] += 1
            name = f"{wanted} ({seen[wanted]})"
        seen[name] += 1
        names.append(name)
    return names
