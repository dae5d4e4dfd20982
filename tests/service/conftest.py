from ledgers import ledger_url
from serving import built, shop

__all__ = ["built", "ledger_url", "shop"]
