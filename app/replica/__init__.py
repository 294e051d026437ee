"""One API process: its long-lived parts, its background chores, and the routes that report on its health."""
