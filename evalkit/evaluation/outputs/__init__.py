"""What users get back: results that show themselves, recipes and frames."""
