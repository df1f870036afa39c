"""Files and frames to Predictions. Past here no code sees a raw label or a missing value."""

from evalkit.reading.labelled import read
from evalkit.reading.needs import Reading, ReadRequirements
from evalkit.tables.source import Input, Inputs, sources_of

__all__ = ["Input", "Inputs", "ReadRequirements", "Reading", "read", "sources_of"]
