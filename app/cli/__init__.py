"""The `cara` command, and the processes that it starts."""

from app.cli.commands import main

__all__ = ["main"]
