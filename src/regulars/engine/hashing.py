"""A 64-bit hash of text that never changes, since saved builds, samples and assignments rest on it.

Polars' own hash may differ between versions.
"""

import numpy as np
import polars as pl

_KEEP = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's output function: a one-to-one scramble of unsigned 64-bit integers."""
    z = values + np.uint64(0x9E3779B97F4A7C15)
    z ^= z >> np.uint64(30)
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def stable_hash(texts: pl.Series, salt: str = "") -> np.ndarray:
    """Hash each text (null as empty): mix its byte length, then each little-endian word of its UTF-8 in turn."""
    texts = texts.cast(pl.String).fill_null("")
    if salt:
        texts = f"{salt}\x1f" + texts
    return _hash(texts.str.join("").cast(pl.Binary).item(), texts.str.len_bytes().to_numpy().astype(np.int64))


def hash_text(text: str, salt: str = "") -> int:
    """`stable_hash` of one text, without the cost of making a column."""
    encoded = (f"{salt}\x1f{text}" if salt else text).encode(errors="replace")
    return int(_hash(encoded, np.array([len(encoded)]))[0])


def _hash(joined: bytes, lengths: np.ndarray) -> np.ndarray:
    words = np.ndarray(len(joined) + 1, "<u8", joined + bytes(8), strides=(1,))
    starts = np.cumsum(lengths) - lengths
    hashes = mix(mix(lengths.astype(np.uint64)) ^ (words[starts] & _KEEP[np.minimum(lengths, 8)]))
    rows, done = np.flatnonzero(lengths > 8), 8
    while len(rows):
        left = lengths[rows] - done
        hashes[rows] = mix(hashes[rows] ^ (words[starts[rows] + done] & _KEEP[np.minimum(left, 8)]))
        rows, done = rows[left > 8], done + 8
    return hashes


def shard_of(key: pl.Expr, shards: int) -> pl.Expr:
    """Split hashes by range, so that shards laid end to end are in hash order however many there are."""
    return ((key // (1 << 32)) * shards // (1 << 32)).cast(pl.UInt32)
