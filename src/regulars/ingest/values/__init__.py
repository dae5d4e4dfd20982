"""From cells to typed rows: days, money, ids and statuses."""
