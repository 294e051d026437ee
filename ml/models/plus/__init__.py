"""`cara-plus`: the CARA state, a choice between returning and exploring, and a ranking for each."""
