"""Search that forgives: from what a person typed to tiers of matching venues."""
