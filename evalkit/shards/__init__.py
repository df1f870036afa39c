"""Score a directory in bounded memory, one shard at a time."""
