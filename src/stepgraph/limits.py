"""The largest inputs that stepgraph takes. Each is far above real use; docs/limits.md explains them."""

POOL_STEPS = 200_000
"""Candidates in one pool. A larger collection belongs in a library."""
GUIDE_STEPS = 500
"""Steps in one plan: dependencies are scored for every pair."""
TEXT_CHARACTERS = 20_000
"""Characters in one step or goal."""
PICTURE_PIXELS = 120_000_000
FILE_BYTES = 200_000_000
"""One guide, or one line of a data set."""
UNPACKED_BYTES = 400_000_000
"""An xlsx or docx file, unzipped."""
NESTING = 100
"""Levels of JSON, lists and sections."""
