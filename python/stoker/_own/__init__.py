"""The user's own Python in the workers: datasets, and functions among the steps."""
