"""Each customer's purchases, saved with the offers as one array file per field of `History`."""

import shutil
from pathlib import Path

import numpy as np

from regulars.offers.baskets import History
from regulars.shop.files import replacing

FOLDER = "history"


def save_history(history: History, folder: Path) -> None:
    """Write the arrays as new files, so that whoever has the old ones open or linked is undisturbed."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in history._asdict().items():
        with replacing(folder / f"{name}.npy") as draft:
            np.save(draft, values)


def load_history(folder: Path, *, mapped: bool = True) -> History:
    """Map the arrays into memory: opening is instant, and processes share them."""
    paths = (folder / f"{name}.npy" for name in History._fields)
    return History(*(np.asarray(np.load(path, mmap_mode="r" if mapped else None)) for path in paths))


def save_piece(history: History, pieces: Path, shard: int) -> None:
    """Write one shard's customers, from its worker."""
    piece = pieces / f"{shard:06}"
    piece.mkdir(parents=True, exist_ok=True)
    for name, values in history._replace(starts=np.diff(history.starts))._asdict().items():
        np.save(piece / f"{name}.npy", values)


def join_pieces(scratch: Path, part: Path) -> None:
    """Lay the shards' files end to end, holding one at a time."""
    pieces = sorted(scratch.iterdir())
    (part / FOLDER).mkdir()
    for name in History._fields:
        paths = [piece / f"{name}.npy" for piece in pieces]
        shapes = [(len(values), values.dtype) for values in (np.load(path, mmap_mode="r") for path in paths)]
        length, lines = sum(length for length, _ in shapes) + (name == "starts"), 0
        with (part / FOLDER / f"{name}.npy").open("wb") as file:
            header = {"descr": shapes[0][1].str, "fortran_order": False, "shape": (length,)}
            np.lib.format.write_array_header_1_0(file, header)
            if name == "starts":
                file.write(np.zeros(1, np.int64).data)
            for path in paths:
                values = np.load(path)
                if name == "starts":
                    values, lines = lines + values.cumsum(), lines + values.sum()
                file.write(values.data)
    shutil.rmtree(scratch)


def forget(part: Path, key: int) -> bool:
    """Remove a customer, by `customer_key`, from the offers folder of an unsealed build. False if they were absent."""
    history = load_history(part / FOLDER, mapped=False)
    row = history.row(key)
    if row is not None:
        save_history(history.without(row), part / FOLDER)
    return row is not None
