"""Work out what the columns mean. No code after this guesses."""
