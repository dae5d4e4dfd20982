"""Text as people write it: decoding their files, comparing headers, and finding the column that is meant."""

import codecs
import re
import unicodedata
from collections.abc import Iterable

from regulars.core.errors import InputError


def decode(data: bytes) -> tuple[str, str]:
    """A small file's text, less any byte-order mark, and its encoding: the mark's, or UTF-8, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit

    if not data.removeprefix(codecs.BOM_UTF8):  # the library takes an empty text for a failure, and logs that
        return "", "utf-8"
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])  # any bytes are Latin-1
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def plain(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold().replace("%", "percent"))))


def bare(name: str) -> str:
    """`plain`, and without a closing remark such as the unit in `Amount (EUR)`."""
    return plain(re.sub(r"(?<=.)[(\[][^()%]*[)\]]\s*$", "", unicodedata.normalize("NFKC", name)))


def listed(columns: Iterable[str]) -> str:
    """Column names for a message."""
    names = [f"{name!r:.40}" for name in columns]
    return ", ".join(names[:40]) + (f" and {len(names) - 40} more" if len(names) > 40 else "")


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as 1 order or 1,200 orders."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def matching(columns: Iterable[str], name: str) -> list[str]:
    """The column of exactly that name, or else those that differ from it only in case and spacing."""
    columns, wanted = list(columns), plain(name)
    return [name] if name in columns else [column for column in columns if wanted and plain(column) == wanted]


def find_column(columns: Iterable[str], name: str, flag: str = "The column") -> str:
    """The column that a user means, whatever the case and spacing. `flag` says where they named it."""
    columns, setting = list(columns), flag[2:] if flag.startswith("--") else None
    found = matching(columns, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{flag} {name!r} could be any of {listed(found)}. Spell it exactly.", setting=setting)
    raise InputError(f"{flag} {name!r} is not a column of the table. Choose from {listed(columns)}.", setting=setting)
