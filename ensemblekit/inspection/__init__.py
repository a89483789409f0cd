"""Looking inside a fitted model: its trees, the columns that matter, and why it predicts what it does."""
