"""From typed rows to whole orders, held by customer."""
