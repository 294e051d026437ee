"""Serving `cara-plus`. It mirrors `ml.models.plus`, and a test ties the two."""
