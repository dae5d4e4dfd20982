"""The statistics that every analysis shares, each written once."""
