"""Reading venues and check-ins from files as people save them."""
