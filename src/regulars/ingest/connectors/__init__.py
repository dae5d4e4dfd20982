"""Orders fetched from where they are kept. `base.Connector` is the interface, and each source is one file."""
