"""What users must be told about a value, a gain or a gate before they trust it."""
