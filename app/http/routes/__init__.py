"""The routes. Each parses its request, calls one feature, and answers."""
