"""`cara recommend`: a list for every user, for digests and warehouses."""
