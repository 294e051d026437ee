"""The starter: a small model that ships with CARA, and answers wherever no trained version can."""
