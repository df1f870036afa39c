"""Turn rows into Predictions, exactly as a Schema says. Nothing here guesses."""
