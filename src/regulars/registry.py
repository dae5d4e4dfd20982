"""Every analysis, named once."""

ANALYSES = {"segments": ["Segments"], "value": ["Value", "Slipping"], "repeat": ["Second order"], "offers": ["Offers"]}
"""The analyses in the order they run, with the titles of their pages."""
