"""The bootstrap of a fitted model."""
