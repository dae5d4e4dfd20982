"""Randomised tests: who gets which arm, how many people are needed, and what the arms' results show."""

from regulars.experiments.arms import find_control, split_rows
from regulars.experiments.assignment import assign, assign_one, draw_holdout
from regulars.experiments.comparison import CompareSettings, compare_arms
from regulars.experiments.difference import Difference, difference
from regulars.experiments.power import Power, PowerSettings, plan_test
from regulars.experiments.results import Comparison, Effect

__all__ = [
    "CompareSettings",
    "Comparison",
    "Difference",
    "Effect",
    "Power",
    "PowerSettings",
    "assign",
    "assign_one",
    "compare_arms",
    "difference",
    "draw_holdout",
    "find_control",
    "plan_test",
    "split_rows",
]
