"""`regulars serve`."""

from pathlib import Path


def serve(shop: Path, /, *, port: int = 8000, host: str = "127.0.0.1", workers: int = 1) -> None:
    """Serve offers over HTTP, with a kiosk and live tests.

    Parameters
    ----------
    shop
        The folder that `regulars build` wrote.
    port
        0 picks a free one.
    host
        The address to listen on. Any but this machine's own needs keys, in REGULARS_SHOP_KEY, REGULARS_STAFF_KEY or
        REGULARS_KIOSK_KEY.
    workers
        The number of processes.
    """
    from regulars import service

    service.serve(shop, port=port, host=host, workers=workers)
