import typer
from typer.testing import CliRunner

from evalkit.cli import run


def invoke(arguments, **options):
    """Run a command in this process, which spares it its imports."""
    # The runner only lends its streams, so the line takes the way that it takes in a shell.
    holder = typer.Typer(add_completion=False)
    holder.command()(lambda: run(arguments))
    runner = CliRunner()
    # Click 8.1, beneath an old Typer, would merge the two streams.
    runner.mix_stderr = False
    return runner.invoke(holder, [], **options)
