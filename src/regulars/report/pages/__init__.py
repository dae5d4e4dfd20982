"""One module per report page: pure functions from findings to `Page`. They word and lay out, and decide nothing."""
