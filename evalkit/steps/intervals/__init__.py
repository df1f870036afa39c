"""Conformal intervals of numbers, whose widths follow the size of the error."""
