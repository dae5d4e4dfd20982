"""Which new buyers will come back: features from orders or action logs, models, a backtest and explanations."""
