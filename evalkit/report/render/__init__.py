"""A Document or a Result in each output format."""
