"""A result as text, in any format. Nothing is computed here."""
