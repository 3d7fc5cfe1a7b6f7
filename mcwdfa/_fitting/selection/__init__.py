"""Fitting a grid of models, and choosing among them."""
