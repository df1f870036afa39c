"""A Document or a result in each output format."""
