"""The pipeline behind every list: select, score, order, explain. It knows nothing of HTTP or SQL."""
