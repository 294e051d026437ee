"""Build the tree of place types and its words. See docs/place-types.md."""
