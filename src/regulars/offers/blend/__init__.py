"""The default model: candidate generation, then scoring by a small network that is trained for each shop."""
