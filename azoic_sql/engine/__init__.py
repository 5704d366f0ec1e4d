"""The one place where queries run."""
