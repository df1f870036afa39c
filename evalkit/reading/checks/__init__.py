"""What looks wrong in an input. Each check holds whatever its size and the order of its rows."""
