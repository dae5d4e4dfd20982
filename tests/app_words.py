"""What no screen of the app may say."""

import re

_MODELS = r"NBD|Gamma-Gamma|LightGBM|knn|k-means|\bblend\b|segment-top|segment-rules"
TERMINAL = re.compile(rf".{{0,40}}(?:(?<![\w-])--[a-z]|\bregulars[ .][a-z]|REGULARS_|`|\bcommand\b|{_MODELS}).{{0,40}}")
