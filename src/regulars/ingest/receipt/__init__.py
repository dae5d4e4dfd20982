"""The account of what was read, from gross to net."""
