"""Files and frames to Predictions. Past here no code sees a raw label or a missing value."""

from evalkit.reading.inputs.labelled import read
from evalkit.reading.pipeline import Reading
from evalkit.reading.request import ReadRequirements
from evalkit.tables.source import Input, Inputs, sources_of

__all__ = ["Input", "Inputs", "ReadRequirements", "Reading", "read", "sources_of"]
