"""Blends whose weights may have either sign, fitted in closed form or by Newton's method."""
