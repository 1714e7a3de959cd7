"""`draw`: one name for the two kinds of picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from autograd.tutor.markup import DIGITS
from autograd.value import Value
from autograd.viz.diagram import Diagram
from autograd.viz.passes import draw_passes

if TYPE_CHECKING:
    from autograd.nn.modules import Module


@overload
def draw(
    loss: Value,
    /,
    mode: str = "both",
    *,
    highlight: Value | str | None = None,
    depth: int | None = None,
    digits: int = DIGITS,
) -> Diagram: ...
@overload
def draw(model: Module, /, x: Any = None, *, digits: int = DIGITS) -> Diagram: ...
def draw(subject: Any, /, *args: Any, **options: Any) -> Diagram:
    """A diagram of a computation or of a network. No `.grad` or `.data` changes.

    draw(loss, mode="both", *, highlight=None, depth=None, digits=4)
        mode        "forward", "backward" or "both"
        highlight   a value, or its label, whose paths to the loss stand out
        depth       fold away what is more than this many operations from the loss

    draw(model, x=None, *, digits=4)
        x           an input, to show each neuron's activation
    """
    if not hasattr(subject, "parameters"):
        return draw_passes(subject, *args, **options)
    modes = [each for each in args if isinstance(each, str)]
    if modes or options.keys() & {"mode", "highlight", "depth"}:
        raise TypeError(
            "mode, highlight and depth are for a computation, not a model. "
            'Draw a loss instead, as in ag.draw(nn.mse(model(x), t), "backward").'
        )
    from autograd.viz.network import draw_network  # here, since nn loads NumPy

    return draw_network(subject, *args, **options)
