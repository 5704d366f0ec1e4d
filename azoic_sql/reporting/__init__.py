"""The validation report: one offline HTML file, made from the public metrics and charts."""

from azoic_sql.reporting.build import report

__all__ = ["report"]
