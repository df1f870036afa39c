from typer.testing import CliRunner

from evalkit.cli import build_app


def invoke(arguments, **options):
    """Run a command in this process, which spares it its imports."""
    runner = CliRunner()
    # Click 8.1, beneath an old Typer, would merge the two streams.
    runner.mix_stderr = False
    return runner.invoke(build_app(arguments), arguments, **options)
