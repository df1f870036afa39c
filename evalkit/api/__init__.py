"""The public functions: each parses its options, reads, and calls `evaluation`.

They never print or exit.
"""
