from ledgers import ledger_url  # noqa: F401
