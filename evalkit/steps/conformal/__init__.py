"""Conformal steps, which end a recipe: an interval for each number, or a set of classes."""

from evalkit.steps.conformal.base import Conformal

__all__ = ["Conformal"]
