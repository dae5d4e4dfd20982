import gc
import time

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from regulars.engine import LocalEngine, hash_text, mix, shard_of, stable_hash


def splitmix(value):
    z = (value + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def plain_hash(text):
    raw = text.encode()
    state = splitmix(len(raw))
    for start in range(0, max(len(raw), 1), 8):
        state = splitmix(state ^ int.from_bytes(raw[start : start + 8], "little"))
    return state


def test_mix_gives_splitmix64s_published_first_output():
    assert mix(np.zeros(1, np.uint64))[0] == 0xE220A8397B1DCDAF


def test_saved_keys_never_change():
    keys = stable_hash(pl.Series(["a", None, "abcdefghijklmnopq"]))
    assert keys.tolist() == [6774081908283191102, 12035550249420947055, 2549455345326530736]


@given(st.lists(st.text(max_size=40), max_size=20))
def test_columns_and_single_texts_hash_as_defined(texts):
    column = pl.Series(texts, dtype=pl.String)
    assert stable_hash(column).tolist() == [plain_hash(t) for t in texts] == [hash_text(t) for t in texts]
    assert stable_hash(column, "salt").tolist() == [hash_text(t, "salt") for t in texts]


def test_consecutive_ids_fill_shards_evenly_and_in_key_order():
    keys = np.sort(stable_hash(pl.Series(np.arange(50_000))))
    shards = pl.DataFrame({"key": keys}).select(shard_of(pl.col("key"), 7)).to_series()
    assert shards.is_sorted()
    assert set(shards) == set(range(7))
    assert chisquare(np.bincount(shards.to_numpy())).pvalue > 0.001


def test_results_come_in_task_order():
    def slow_first(task):
        time.sleep(0.05 * (task == 0))
        return task

    assert list(LocalEngine(3).map(slow_first, range(9), "")) == list(range(9))


def test_a_failed_task_stops_the_rest():
    started = []

    def fail(task):
        started.append(task)
        raise KeyError(task)

    with pytest.raises(KeyError):
        list(LocalEngine(2).map(fail, range(100), ""))
    assert len(started) <= 3


def test_scratch_goes_with_the_engine():
    engine = LocalEngine()
    scratch = engine.scratch
    (scratch / "shard").touch()
    del engine
    gc.collect()
    assert not scratch.exists()
