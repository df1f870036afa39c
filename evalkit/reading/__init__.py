"""Files and frames to Predictions. Past here no code sees a raw label or a missing value."""

from evalkit.reading.labelled import read
from evalkit.reading.needs import Needs, Reading
from evalkit.reading.source import Input, Inputs, sources_of

__all__ = ["Input", "Inputs", "Needs", "Reading", "read", "sources_of"]
