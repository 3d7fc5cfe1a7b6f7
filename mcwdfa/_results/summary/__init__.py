"""Summaries of fitted estimators and searches."""

from .of_estimator import SummaryMixin
from .of_search import summarise_search
from .report import Summary

__all__ = ["Summary", "SummaryMixin", "summarise_search"]
