"""A recipe as a query: its inputs as terms, the terms in stages, and each dialect's spelling."""
