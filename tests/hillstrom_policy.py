"""The weekly learner, taught by one week of Kevin Hillstrom's three-arm test and valued on other people."""

import numpy as np
import polars as pl

from regulars.campaigns.weekly.evidence import Evidence
from regulars.campaigns.weekly.learner import Learner, Lesson
from regulars.campaigns.weekly.profiles import AFTER, EVERYONE, MESSAGED, Profiles
from regulars.campaigns.weekly.records import Message

ARMS = ["No E-Mail", "Mens E-Mail", "Womens E-Mail"]
MESSAGES = [Message(name=name, cost=0, discount=0) for name in ARMS[1:]]
FOLDS = 5


def held_out_values(path, outcome, seed=0):
    """Each policy's mean `visit` or `spend` per person, with its standard error. Each arm had a third of the people."""
    people = pl.read_csv(path, infer_schema_length=None)
    arms = people["segment"].cast(pl.Enum(ARMS)).to_physical().to_numpy().astype(int)
    value = people[outcome].to_numpy().astype(float)
    orders, fold = (value > 0) * 1.0, np.random.default_rng(seed).integers(FOLDS, size=len(people))
    traits = people.select(
        "mens",
        "womens",
        "newbie",
        both=pl.col("mens") * pl.col("womens"),
        **{f"recent:{months}": pl.col("recency") <= months for months in (3, 6)},
        **{f"spent:{amount}": pl.col("history") >= amount for amount in (100, 350)},
    ).hstack(people.select("zip_code", "channel").to_dummies())
    ones = np.ones(len(people))
    terms = {EVERYONE: ones} | {trait.name: trait.to_numpy() for trait in traits}
    terms |= dict.fromkeys([MESSAGED, *(AFTER + message.label for message in MESSAGES)], 0 * ones)

    learnt, better = np.zeros((2, len(people)), int)
    for held in (fold == number for number in range(FOLDS)):
        rate, size = orders[~held & (arms == 0)].mean(), value[~held & (value > 0)].mean() * ones
        profiles = Profiles(rate * ones, size, ones, 0 * ones, size, rate, terms)
        evidence = Evidence.of(profiles, MESSAGES, np.where(held, -1, arms), 1, orders, value)
        learner = Learner.fit([Lesson(evidence, 0)], MESSAGES, list(terms), margin=1)
        learnt[held] = learner.gains(profiles).mean.argmax(1)[held]
        better[held] = np.argmax([value[~held & (arms == arm)].mean() for arm in range(3)])
    policies = {"no mail": 0, "the better mail for everyone": better, "learnt": learnt}
    values = {name: 3 * value * (arms == policy) for name, policy in policies.items()}
    values["learnt less the better mail"] = values["learnt"] - values["the better mail for everyone"]
    return {name: (each.mean(), each.std() / np.sqrt(len(each))) for name, each in values.items()}
