"""From a customer's id, however it is typed, to the key under which they are held."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.engine import hash_text, stable_hash

_AS_FLOAT = re.compile(r"^([0-9]+)\.0+$")  # a whole number that has been through a spreadsheet or pandas


def customer_keys(ids: pl.Series) -> np.ndarray:
    """The key of each id. Outer spaces never matter, nor does the case of an address or the `.0` of a number."""
    text = ids.cast(pl.String)
    joined = text.str.join("").cast(pl.Binary).item()
    if joined.isascii() and not any(mark in joined for mark in b" \t\n\v\f\r.@"):
        return stable_hash(text)
    text = text.str.strip_chars()
    if b".0" in joined:
        text = text.str.replace(_AS_FLOAT.pattern, "${1}")
    if (address := text.str.contains("@", literal=True)).any():
        text = text.str.to_lowercase().zip_with(address, text)
    return stable_hash(text)


def keys_of(texts: pl.Series) -> pl.Series:
    """The key of each id or address; null for a blank."""
    known = texts.drop_nulls()
    blank = pl.repeat(None, len(texts), dtype=pl.UInt64, eager=True).alias("key")
    return blank.scatter(texts.is_not_null().arg_true(), customer_keys(known)) if len(known) else blank


def among(keys: Collection[int]) -> pl.Series:
    """Keys as `is_in` takes them."""
    return pl.Series(list(keys), dtype=pl.UInt64).implode()


def distinct(keys: np.ndarray) -> np.ndarray:
    """The different keys, sorted. For hashes this is several times as fast as a hash table."""
    ranked = np.sort(keys)
    return ranked[run_starts(ranked)]


def nearly_sorting(keys: np.ndarray) -> np.ndarray:
    """The places of hashes in the order of their higher bits, and else in their own. Far faster than `argsort`."""
    bits = len(keys).bit_length()  # a place goes below its hash, so that a plain sort carries it along
    return (np.sort(keys >> bits << bits | np.arange(len(keys), dtype=np.uint64)) & (2**bits - 1)).astype(np.uint32)


def has_repeats(keys: pl.Series | np.ndarray) -> bool:
    """Whether any key occurs twice."""
    ranked = np.sort(keys)
    return bool((ranked[1:] == ranked[:-1]).any())


def customer_key(customer: str) -> int:
    """`customer_keys` for one id."""
    text = customer.strip()
    if whole := _AS_FLOAT.match(text):
        text = whole[1]
    return hash_text(text.lower() if "@" in text else text)
