"""`cara demo`: simulated data to try the product on."""
