"""Made-up shops and campaigns with known truth, for the demo, tests and benchmarks."""
