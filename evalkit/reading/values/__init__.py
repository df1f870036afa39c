"""Read values for each example: marks or scores that have no truth, and are only averaged."""
