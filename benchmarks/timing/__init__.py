"""The groups of rows that `speed.py` times."""
