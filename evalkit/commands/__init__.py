"""A file a command, from its options to its Result, and what the commands share.

They never print or exit.
"""
