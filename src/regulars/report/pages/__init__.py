"""One module per report page: pure functions from results to `Page`."""
