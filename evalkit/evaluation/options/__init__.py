"""Turn options into metrics, cuts and settings, and choose what the user left open."""
