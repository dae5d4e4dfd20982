"""The default model: many signals about each candidate product, weighed by a small network learned per shop."""
