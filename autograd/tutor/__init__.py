"""Showing the working. Start at record.py: every view is written from that one record of a pass."""

from autograd.tutor.checking import check
from autograd.tutor.explanation import explain

__all__ = ["check", "explain"]
