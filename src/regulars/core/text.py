"""Text as people write it: decoding their files, comparing headers, and finding the column that is meant."""

import codecs
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from regulars.core.errors import InputError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949")
_ENGLISH = b"the order date and time of each customer with product name quantity price total amount"


def encoding_of(data: bytes, named: str | None = None) -> str:
    """The codec of a file that begins with these bytes: Unicode if it is that, or else the `named` or likeliest one.

    A table is not prose. So the library is shown each distinct word that is not ASCII, among a few English ones: then
    neither a thousand addresses nor one Caffè a thousand times decide the language.
    """
    wide = b"\0" in data[:200]
    if data.isascii() and not wide:
        return "utf-8"
    import chardet

    telling = b" ".join(line for line in data.split(b"\n") if not line.isascii())
    words = (word for word in dict.fromkeys(re.findall(rb"[^\t-/;]+", telling)) if not word.isascii())
    sample = data[: len(data) // 4 * 4] if wide else b" ".join([*words, _ENGLISH])
    choices = _UNICODE if named else _UNICODE + _CODE_PAGES
    found = chardet.detect(sample, include_encodings=choices, no_match_encoding=None, compat_names=False)
    return codecs.lookup(found["encoding"] or named or "latin-1").name


def decode(data: bytes) -> tuple[str, str]:
    """A small file's text, less any byte-order mark, and the codec that would write it again."""
    encoding = encoding_of(data)
    return data.decode(encoding, errors="replace"), encoding


@lru_cache(4096)
def plain(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold().replace("%", "percent"))))


@lru_cache(4096)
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


def told_apart(names: Iterable[str], ids: Iterable[str]) -> list[str]:
    """The names, each with its id if another id among them has that name too."""
    pairs = list(zip(names, ids, strict=True))
    owners = Counter(name for name, _ in set(pairs))
    return [f"{name} ({own})" if owners[name] > 1 else name for name, own in pairs]
