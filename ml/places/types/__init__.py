"""The tree of place types, their words in many languages, and the type that a category means."""
