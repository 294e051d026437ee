"""Scripts that rebuild the data that CARA ships."""
