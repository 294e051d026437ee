"""Model versions, stored and live."""
