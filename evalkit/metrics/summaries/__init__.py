"""What metrics share: prepared once from the rows, then totalled under any weights."""
