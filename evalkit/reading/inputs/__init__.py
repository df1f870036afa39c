"""The kinds of input. Each composes the stages of reading that it needs."""
