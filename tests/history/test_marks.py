from hashlib import blake2b

import numpy as np
import polars as pl

from regulars.history.marks import Marks, phone_keys, phone_keys_of_ids


def test_a_mark_is_a_keyed_hash_and_a_column_is_searched_as_one_key_is():
    keys = pl.Series(np.random.default_rng(0).integers(2**64, size=20_000, dtype=np.uint64))
    marks = Marks(b"k" * 32).adding(keys[:300])
    assert marks.among(keys) == {key for key in keys if key in marks} == set(keys[:300])
    assert keys.reinterpret(signed=True)[:300].min() in marks
    assert marks.mark(7) % 2**48 == int(blake2b(bytes(7) + b"\7", key=b"k" * 32, digest_size=6).hexdigest(), 16)
    assert not Marks(b"j" * 32, marks.values).among(keys)


def test_a_phone_is_the_same_however_it_is_written():
    alike = [
        ["+44 7700 900123", "07700 900123", "0044 (0)7700-900123", "'+447700900123", "7700900123.0"],
        ["+1 (212) 555-0199", "212.555.0199", "12125550199", "212 555 0199 ext. 4"],
        ["(312) 555-0199"],
        ["+353 87 123 4567", "087 1234567"],
    ]
    keys = [set(phone_keys(pl.Series(texts))) for texts in alike]
    assert [len(one - {None}) for one in keys] == [1] * 4 and len(set().union(*keys)) == 4
    assert phone_keys(pl.Series(["C1000234", "1042", "0000000000", None, "12345678@qq.com"])).count() == 0
    assert phone_keys_of_ids(pl.Series(["7700900123", "07700 900123"])).to_list() == [None, *keys[0]]
