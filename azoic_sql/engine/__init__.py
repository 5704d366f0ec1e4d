"""The one place where queries run."""

from azoic_sql.engine.duck import progress
from azoic_sql.engine.session import shared_work

__all__ = ["progress", "shared_work"]
