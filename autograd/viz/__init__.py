"""Pictures and pages. Each is drawn from the tutor's record of a pass, or from a model.

matplotlib (plots.py) and the widget library (playground.py) load only when asked for.
"""

from autograd.viz.drawing import draw
from autograd.viz.handout import worksheet
from autograd.viz.slides import walkthrough

__all__ = ["draw", "walkthrough", "worksheet"]
