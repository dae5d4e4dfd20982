"""Each customer's one message each week: a contextual bandit whose reward is profit, beside a standing holdout."""
