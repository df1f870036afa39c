"""The choice of blend is made in `evalkit.steps.default_blend`."""

from evalkit.steps.default_blend import flexible_blend, has_known_loss

__all__ = ["flexible_blend", "has_known_loss"]
