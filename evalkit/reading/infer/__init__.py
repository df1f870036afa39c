"""Work out what the columns mean. This is the only code that guesses."""
