"""The measures of a plan's quality, in NumPy."""
