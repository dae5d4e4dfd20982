"""A 64-bit hash of text that never changes, since saved builds, samples and assignments rest on it.

Polars' own hash may differ between versions.
"""

from typing import TypeVar

import numpy as np
import polars as pl

Bits = TypeVar("Bits", int, np.ndarray)
_ALL = 2**64 - 1
_KEEP = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def mix(values: Bits) -> Bits:
    """SplitMix64's output function: a one-to-one scramble of unsigned 64-bit integers."""
    z = _wrapped(values + 0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        z ^= z >> shift
        z *= factor
        z = _wrapped(z)
    z ^= z >> 31
    return z


def _wrapped(values: Bits) -> Bits:
    return values & _ALL if isinstance(values, int) else values


def hash_text(text: str, salt: str = "") -> int:
    """Mix the text's length in bytes, then each little-endian word of its UTF-8 in turn."""
    encoded = (f"{salt}\x1f{text}" if salt else text).encode(errors="replace")
    state = mix(len(encoded))
    for start in range(0, len(encoded) or 1, 8):
        state = mix(state ^ int.from_bytes(encoded[start : start + 8], "little"))
    return state


def stable_hash(texts: pl.Series, salt: str = "") -> np.ndarray:
    """`hash_text` of a whole column, a word of every text at a time. Null counts as empty."""
    texts = texts.cast(pl.String).fill_null("")
    if salt:
        texts = f"{salt}\x1f" + texts
    joined, lengths = texts.str.join("").cast(pl.Binary).item(), texts.str.len_bytes().to_numpy().astype(np.int64)
    words = np.ndarray(len(joined) + 1, "<u8", joined + bytes(8), strides=(1,))
    starts = np.cumsum(lengths) - lengths
    by_length = mix(np.arange(lengths.max(initial=0) + 1, dtype=np.uint64))
    hashes = mix(by_length[lengths] ^ (words[starts] & _KEEP.take(lengths, mode="clip")))
    rows, done = np.flatnonzero(lengths > 8), 8
    while len(rows):
        left = lengths[rows] - done
        hashes[rows] = mix(hashes[rows] ^ (words[starts[rows] + done] & _KEEP[np.minimum(left, 8)]))
        rows, done = rows[left > 8], done + 8
    return hashes


def shard_of(key: pl.Expr, shards: int) -> pl.Expr:
    """Split hashes by range, so that shards laid end to end are in hash order however many there are."""
    return ((key // (1 << 32)) * shards // (1 << 32)).cast(pl.UInt32)
