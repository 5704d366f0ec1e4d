"""From the user's table to standard rows, and from standard results back to the user's names."""
