"""Users, and erasing them."""
