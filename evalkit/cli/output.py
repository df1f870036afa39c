"""Where a command's results go: checked before the work, written after it."""

import logging
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from evalkit.choices import one_of
from evalkit.cli.streams import print_message, print_result
from evalkit.errors import InputError, listed
from evalkit.files import guarding_inputs, protect, write_atomically
from evalkit.options import Audit, Option
from evalkit.report.render.screen import Screen

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.commands.fitting.run import FitResult
    from evalkit.commands.result import Result
    from evalkit.report.document import Document

_FORMATS = ("table", "json", "markdown", "csv", "value")
_MOST_DIGITS = 17


@dataclass(frozen=True, eq=False)
class Configured:
    PANEL = Audit.PANEL

    # A list, so that a second file is refused and does not displace the gates of the first.
    config: Annotated[
        list[Path] | None, Option("Take options from this TOML file. Those typed here win.", "FILE")
    ] = None


@dataclass(frozen=True, eq=False)
class Format(Configured):
    PANEL = "Output"

    format: Annotated[
        str, Option("table, json, markdown, csv, or value (bare numbers).", "NAME")
    ] = "table"
    json: Annotated[bool, Option("Short for --format json.")] = False

    @property
    def name(self) -> str:
        name = one_of(self.format, _FORMATS, "--format")
        if self.json and name not in ("table", "json"):
            raise InputError(f"--json and --format {name} disagree. Pass one.")
        return "json" if self.json else name


@dataclass(frozen=True, eq=False)
class OutputOptions(Format):
    PANEL = Format.PANEL

    report: Annotated[
        list[Path] | None,
        Option("Also write a report: .json, .md, .html or .xml (JUnit). Repeatable.", "PATH"),
    ] = None
    plot: Annotated[
        Path | None, Option("Also save the command's figure: .png or .svg.", "PATH")
    ] = None
    digits: Annotated[
        int | None, Option("Decimals in tables, pages and plots (default: 4).", "N")
    ] = None

    def paths(self) -> list[Path | None]:
        return [*(self.report or ()), self.plot]

    @contextmanager
    def guarding(self, *frames: Path | None) -> Iterator[None]:
        """The block for the work. It refuses early what could not be written afterwards.

        `frames` are further paths, which will take predictions.
        """
        from evalkit.report.formats import plot_writer, report_writer

        _ = self.name  # Asking for the name refuses an unknown format.
        if not 0 <= (self.digits or 0) <= _MOST_DIGITS:
            raise InputError(f"--digits must be from 0 to {_MOST_DIGITS}, not {self.digits}.")
        for path in self.report or ():
            report_writer(path)
        if self.plot:
            plot_writer(self.plot)
        for path in filter(None, frames):
            from evalkit.report.prediction_files import frame_writer

            frame_writer(path)
        written = [path for path in (*self.paths(), *frames) if path is not None]
        if Path("-") in written:
            raise InputError("Name a file to write: standard output takes the result itself.")
        with guarding_inputs(written):
            # The config file was read first, to learn what the outputs are.
            for path in self.config or ():
                protect(path)
            yield

    def write(self, result: "Result") -> None:
        """Write the files and the notices, and nothing to stdout."""
        from evalkit.report.cells import showing_digits

        with showing_digits(self.digits):
            notes = self._write_files(result)
        _print_notes([*notes, *(notice.message for notice in result.notices)])

    def emit(self, result: "Result") -> bool:
        """Write the files, the result, then the notices. Returns whether every gate passed."""
        from evalkit.report.cells import showing_digits

        with showing_digits(self.digits):
            self._emit(result)
        return result.passed

    def _emit(self, result: "Result") -> None:
        from evalkit.report.formats import FORMATS
        from evalkit.report.layouts import document_of

        notes = [*self._write_files(result), *(notice.message for notice in result.notices)]
        if self.name == "table":
            show(document_of(result))
            if notes and sys.stdout.isatty():
                print_result("\n")
        else:
            print_result(FORMATS[self.name](result))
            failed = (gate for gate in result.gates if not gate.passed)
            notes[:0] = (f"The gate {gate.rule} failed. {gate.failures[0]}." for gate in failed)
            if result._provenance and self.name in ("csv", "value") and not self.report:
                notes.append(f"--format {self.name} has no place for --provenance. Add --report.")
        _print_notes(notes)

    def _write_files(self, result: "Result") -> list[str]:
        """Write the reports and the plot. Returns notes about them for the user."""
        from evalkit.report.formats import plot_writer, report_writer

        # matplotlib would log its font cache and its settings folder to stderr.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        result = replace(result, _curves=cache(result._curves))
        for path in self.report or ():
            write_atomically(path, report_writer(path)(result))
        notes = [
            f"{path} has no test to pass or fail, because no gate was given."
            for path in self.report or ()
            if path.suffix.lower() == ".xml" and not result.gates
        ]
        if self.plot:
            picture = plot_writer(self.plot)(result)
            write_atomically(self.plot, picture.content)
            if picture.undrawn:
                notes.append(
                    f"No installed font has {listed(sorted(picture.undrawn))}, so {self.plot} "
                    "shows boxes. Install one that does, or plot to .svg."
                )
        return notes


@dataclass(frozen=True, eq=False)
class FitOutput(OutputOptions):
    PANEL = Format.PANEL

    save: Annotated[Path | None, Option("Write the recipe, for `evalkit apply`.", "PATH")] = None
    output: Annotated[
        Path | None, Option("Write the cross-fitted predictions.", "PATH", flags="--output -o")
    ] = None

    def paths(self) -> list[Path | None]:
        return [*super().paths(), self.save]

    @contextmanager
    def guarding(self, *frames: Path | None) -> Iterator[None]:
        from evalkit.report.prediction_files import names_a_format

        suffix = self.save.suffix.lower() if self.save else ""
        # JSON is valid YAML.
        if names_a_format(suffix) and suffix not in (".json", ".yaml", ".yml"):
            raise InputError(f"--save {self.save}: a recipe is plain JSON. End the name in .json.")
        with super().guarding(self.output, *frames):
            yield

    def emit(self, result: "FitResult") -> bool:  # type: ignore[override]
        from evalkit.report.layouts.fitting import worth_applying

        if self.save:
            result.recipe.save(self.save)
        if self.output:
            write_frame(result.predictions(), self.output, result)
        passed = super().emit(result)
        if passed and self.name == "table" and worth_applying(result):
            self._print_next_command()
        return passed

    def _print_next_command(self) -> None:
        screen = Screen.of(sys.stdout)
        lead = "Next, for new rows" if self.save else "Next, add --save recipe.json, and then"
        recipe = shlex.quote(str(self.save or "recipe.json"))
        command = screen.shown(f"evalkit apply {recipe} NEW_PREDICTIONS -o final.csv")
        print_result(f"\n{lead}:\n  {command}\n", screen.encoding)


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_message("note", note)


def show(document: "Document") -> None:
    from evalkit.report.render.terminal import to_terminal

    screen = Screen.of(sys.stdout)
    print_result(to_terminal(document, screen), screen.encoding)


def write_frame(frame: "pd.DataFrame", path: Path | None, result: "Result") -> None:
    """Write in the format and compression that the suffix names, or as CSV to stdout if no path."""
    from evalkit.report.prediction_files import frame_writer

    if path and result._provenance and ".xlsx" in map(str.lower, path.suffixes):
        frame.attrs["properties"] = result._provenance.properties()
    if path is None:
        print_result(frame.to_csv(index=False, lineterminator="\n"))
    else:
        frame_writer(path)(frame)
