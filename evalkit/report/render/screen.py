"""What a stream can show: how wide, in which encoding, and whether in colour."""

import os
from dataclasses import dataclass
from typing import TextIO

from evalkit.report.document import harmless

_STYLES = {
    "bold": "bold",
    "best": "bold green",
    "tied": "bold",
    "worst": "bold red",
    "good": "green",
    "bad": "red",
    "warning": "yellow",
    "faint": "dim",
    "chart": "cyan",
}
_USUAL_WIDTH = 80
_PLAIN_SYMBOLS = str.maketrans("↑↓…·█─│┼●²Σ", "^v~|#-|+o2S", "▏▎▍▌▋▊▉")


@dataclass(frozen=True)
class Screen:
    width: int | None = None
    """None for a pipe or a file, whose reader does the wrapping."""
    encoding: str = "utf-8"
    colour: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> "Screen":
        able = stream.isatty() and os.environ.get("TERM") != "dumb"
        forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
        colour = (able or forced) and not os.environ.get("NO_COLOR")
        return cls(_width(stream), stream.encoding or "utf-8", colour)

    def shown(self, text: str) -> str:
        """Exactly the characters that will be written, so that they can be measured."""
        text = harmless(text)
        if self.encoding.lower().startswith("utf"):
            return text
        plain = text.translate(_PLAIN_SYMBOLS)
        return plain.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def styled(self, text: str, tone: str) -> str:
        if not self.colour:
            return text
        from rich.style import Style

        return Style.parse(_STYLES.get(tone, "")).render(text)


def _width(stream: TextIO) -> int | None:
    asked = os.environ.get("COLUMNS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    if not stream.isatty():
        return None
    try:
        return os.get_terminal_size(stream.fileno()).columns or _USUAL_WIDTH
    except OSError:
        return _USUAL_WIDTH
