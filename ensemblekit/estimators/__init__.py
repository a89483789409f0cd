"""The scikit-learn face: two generic estimators, and presets that only build a recipe."""
