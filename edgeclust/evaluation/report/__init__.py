"""One self-contained HTML page that shows what was learned, and what went wrong when."""

from edgeclust.evaluation.report.history import History
from edgeclust.evaluation.report.html_page import draw
from edgeclust.evaluation.report.stored_history import StoredHistory

__all__ = ["History", "StoredHistory", "draw"]
