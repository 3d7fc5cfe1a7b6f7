"""Summaries of fitted estimators and searches."""
