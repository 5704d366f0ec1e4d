"""Many rows to few. Every plan lives here; each gives what the obvious one would."""
