"""Summaries of fitted estimators and searches."""

from .estimator import SummaryMixin
from .report import Summary
from .search import summarise_search

__all__ = ["Summary", "SummaryMixin", "summarise_search"]
