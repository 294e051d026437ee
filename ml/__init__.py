"""Models, training and evaluation. Needs no web or database package."""
