"""Every recommender, behind the interface in `base`."""
