"""What is saved: the folder and its builds, the settings, the ledger and campaigns."""
