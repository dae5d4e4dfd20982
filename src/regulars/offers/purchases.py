"""Each customer's purchases, saved with the offers as one array file per field of `PurchaseHistory`."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from regulars.core.record import save_array
from regulars.offers.baskets import NOTHING, PurchaseHistory

FOLDER = "history"
POOLED = "pooled.npy"
"""`Catalogue.canonical` when the models were fitted, since the aliases may change afterwards."""


def save_history(history: PurchaseHistory, folder: Path) -> None:
    """Write the arrays into a build that is not yet sealed."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in history._asdict().items():
        save_array(folder / f"{name}.npy", values)


def load_history(folder: Path, *, mapped: bool = True) -> PurchaseHistory:
    """Map the arrays into memory: opening is instant, and processes share them."""
    paths = (folder / f"{name}.npy" for name in PurchaseHistory._fields)
    return PurchaseHistory(*(np.asarray(np.load(path, mmap_mode="r" if mapped else None)) for path in paths))


def save_piece(history: PurchaseHistory, pieces: Path, shard: int) -> None:
    """Write one shard's customers, from its worker. In place of `starts` it has each one's number of purchases."""
    save_history(history._replace(starts=np.diff(history.starts)), pieces / f"{shard:06}")


def join_pieces(scratch: Path, part: Path) -> None:
    """Concatenate the shards' files into the offers folder, holding one at a time."""
    pieces = sorted(scratch.iterdir())
    (part / FOLDER).mkdir()
    for name in PurchaseHistory._fields:
        paths, target = [piece / f"{name}.npy" for piece in pieces], part / FOLDER / f"{name}.npy"
        lead, lines = int(name == "starts"), 0  # `starts` begins with a 0
        length = lead + sum(len(np.load(path, mmap_mode="r")) for path in paths)
        joined = np.lib.format.open_memmap(target, "w+", np.load(paths[0], mmap_mode="r").dtype, (length,))
        with target.open("r+b") as file:  # not through the map, where a full disk kills the process with SIGBUS
            file.seek(joined.offset + lead * joined.itemsize)
            for values in map(np.load, paths):
                if name == "starts":
                    values, lines = lines + values.cumsum(), lines + values.sum()
                file.write(values.data)
    shutil.rmtree(scratch)


def forget(part: Path, keys: Iterable[int]) -> None:
    """Remove customers, by `customer_key`, from the offers folder of an unsealed build.

    `user-knn` keeps histories without ids, but a whole history could be recognised, so theirs go too.
    """
    from regulars.offers.neighbours import UserKnn

    history, canonical = load_history(part / FOLDER, mapped=False), np.load(part / POOLED)
    model = UserKnn.load(part / "user-knn")
    for key in keys:
        if (row := history.row(key)) is not None:
            own = history.query(row, canonical, NOTHING, new_only=False)
            learnt = own.items[~np.isnan(own.ratings)] if model.settings.data == "rating" else own.items
            history, model = history.without(row), model.without(np.unique(learnt))
    save_history(history, part / FOLDER)
    model.save(part / "user-knn")
