"""What is remembered of erased people: keyed one-way hashes of their ids, addresses, phones and order numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Self

import numpy as np
import polars as pl

from regulars.engine import hash_text, mix, stable_hash
from regulars.engine.hashing import Bits

_ALL, _HASHED = 2**64 - 1, 48
_COUNTRY_CODE = r"^(\+|00)0*([17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})"
_WRITTEN_AS_PHONE = r"^'?(\+[\d ().\-]+|\(?\d+\)?( [\d\-]+)+|\d{3}-\d{3}-\d{4})$"


@dataclass(frozen=True)
class Marks:
    """A set of keys that can be asked for a key, but not listed, and not even asked without the shop's secret.

    A mark is 48 bits of keyed BLAKE2b below 16 bits of a quick keyed scramble, with which NumPy passes over nearly
    every key of a large table.
    """

    secret: bytes = field(default=b"", repr=False)
    values: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.values)

    def __contains__(self, key: int | None) -> bool:
        """The key may be signed, as the ledger holds it."""
        return bool(self.values) and key is not None and self.mark(key) in self.values

    @property
    def fingerprint(self) -> str:
        """Tells one secret from another without giving it away."""
        return self._hash(b"fingerprint", 16).hex()

    def mark(self, key: int) -> int:
        """The mark of a key."""
        key = int(key) & _ALL
        return self._hint(key) << _HASHED | int.from_bytes(self._hash(key.to_bytes(8), _HASHED // 8))

    def adding(self, keys: Iterable[int]) -> Self:
        """These marks and those of the keys."""
        return self.union(map(self.mark, keys))

    def union(self, marks: Iterable[int]) -> Self:
        """These marks and others made with the same secret, which may be signed."""
        return replace(self, values=self.values.union(mark & _ALL for mark in marks))

    def among(self, keys: pl.Series) -> set[int]:
        """Those of the unsigned keys that are marked."""
        if not keys.count():
            return set()
        hinted, values = np.zeros(1 << 64 - _HASHED, bool), keys.drop_nulls().to_numpy().astype(np.uint64)
        hinted[[mark >> _HASHED for mark in self.values]] = True
        return {key for key in set(values[hinted[self._hint(values)]].tolist()) if key in self}

    def _hint(self, keys: Bits) -> Bits:
        salts = self._hash(b"hint", 16)
        return mix(mix(keys ^ int.from_bytes(salts[:8])) ^ int.from_bytes(salts[8:])) >> _HASHED

    def _hash(self, data: bytes, size: int) -> bytes:
        return blake2b(data, key=self.secret, digest_size=size).digest()


NOBODY = Marks()


def phone_keys(phones: pl.Series) -> pl.Series:
    """The key of each phone number, with or without its country code and punctuation; null for any other text."""
    if not phones.count():
        return pl.Series("key", dtype=pl.UInt64).clear(len(phones))
    text = phones.cast(pl.String).str.replace(r"(?i)\s*(x|ext\.?)\s*\d+$|\.0$", "")
    digits = text.str.replace_all(r"[^\d+]", "").str.replace(_COUNTRY_CODE, "").str.strip_chars_start("0")
    national = digits.str.replace(r"^1(\d{10})$", "${1}")
    is_phone = national.str.contains(r"^\d{7,14}$") & ~text.str.contains(r"[\p{L}@]")
    return pl.Series("key", stable_hash(national, "phone")).set(~is_phone.fill_null(False), None)


def phone_keys_of_ids(ids: pl.Series) -> pl.Series:
    """`phone_keys` of the ids that are written as phone numbers. Bare digits may be any kind of number."""
    written = ids.str.contains(_WRITTEN_AS_PHONE).fill_null(False)
    blank = pl.repeat(None, len(ids), dtype=pl.UInt64, eager=True).alias("key")
    return blank.scatter(written.arg_true(), phone_keys(ids.filter(written))) if written.any() else blank


def spared_key(key: int) -> int:
    """What is marked for a customer who once had an erased person's address or phone, but is someone else."""
    return hash_text(str(key), "spared")


def order_keys(numbers: pl.Series) -> pl.Series:
    """The key of each order number."""
    return pl.Series("key", stable_hash(numbers, "order"))
