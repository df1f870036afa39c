"""Everything that blends predicted numbers: three unlike fits, and their consensus."""
