"""Finding the header among a sheet's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from regulars.core.text import bare

_FIGURE = re.compile(r"[-+($€£' ]*\d[\d\s.,:/T+-]*[)$€£%Z]?")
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
    first_full = next(n for n, cells in enumerate(filled) if len(cells) == width)

    def likeness(n: int) -> tuple[int, bool, bool, int, int]:
        cells = filled[n]
        words = not any(_FIGURE.fullmatch(cell) for cell in cells)
        wide = len(cells) > width / 2
        familiar = known_count(cells, known) if words or n <= first_full else 0
        return familiar if familiar > 1 else 0, wide, words and n <= first_full, len(cells), -n

    best = max(range(min(first_full + 2, len(rows))), key=likeness)
    figures = [cell for cell in filled[best] if _FIGURE.fullmatch(cell)]
    if 2 * len(figures) >= len(filled[best]) and not _are_labels(figures):
        start = next(n for n, cells in enumerate(filled) if len(cells) > width / 2)
        return start, [str(n + 1) for n in range(max(map(len, rows)))]
    return best + 1, distinct_names(rows[best])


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
