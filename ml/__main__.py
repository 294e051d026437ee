"""`python -m ml`."""

from ml import terminal
from ml.commands import evaluate, starter, train

commands = terminal.new_commands("Train and evaluate on files, with no web or database package installed.")
commands.command()(train)
commands.command()(evaluate)
commands.command()(starter)

if __name__ == "__main__":
    terminal.run_commands(commands)
