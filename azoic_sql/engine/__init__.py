"""The one place where queries run."""

from azoic_sql.engine.session import shared_work
from azoic_sql.engine.waiting import progress

__all__ = ["progress", "shared_work"]
