"""A file a job: the public functions that wire the parts below. They never print or exit."""
