"""What is saved: the folder and its builds, the settings and the ledger."""
