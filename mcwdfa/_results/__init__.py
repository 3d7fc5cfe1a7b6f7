"""A fitted mixture, and what can be read from it."""
