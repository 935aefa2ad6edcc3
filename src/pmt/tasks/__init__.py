"""The estimators, and saving and loading them."""
