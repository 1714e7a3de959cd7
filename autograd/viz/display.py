"""How values, models, histories and diagnoses look in Jupyter.

Plain tables and images with no script or fixed text colour, so that they follow the theme and
survive viewers that sanitise HTML. Every label is escaped.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from autograd.nn.diagnosis import Diagnosis
    from autograd.nn.modules import MLP
    from autograd.nn.train import History
    from autograd.value import Value

# Without these classes, MathJax would typeset a label that has two dollar signs.
_OPEN = '<div class="tex2jax_ignore mathjax_ignore">'


def value_html(value: Value) -> str:
    name = f"<b>{_text(value.label)}</b> = " if value.label else ""
    notes = [f"grad {_number(value.grad)}"] + ([f"from {value.op.name}"] if value.op else [])
    aside = f'<span style="opacity: 0.75; margin-left: 1em">{_text(" · ".join(notes))}</span>'
    return f"{_OPEN}<samp>{name}{_number(value.data)} {aside}</samp></div>"


def model_html(model: MLP) -> str:
    from autograd.nn.diagnosis import activation_name, layer_name

    rows = [["layer", "activation", "inputs", "units", "parameters"]]
    for i, layer in enumerate(model.layers):
        first = layer.neurons[0]
        counts = len(first.w), len(layer.neurons), len(layer.parameters())
        name = layer_name(i, len(model.layers))
        rows.append([name, activation_name(first), *[f"{count:,}" for count in counts]])
    shape = "-".join([rows[1][2], *[row[3] for row in rows[1:]]])
    title = f"<b>{_text(type(model).__name__)}</b> {shape}, {len(model.parameters()):,} parameters"
    return f"{_OPEN}<p>{title}</p>{_table(rows)}</div>"


def history_html(history: History) -> str:
    from matplotlib.figure import Figure

    from autograd.viz.plots import loss_curve

    if not history.loss:
        return f"{_OPEN}No epochs were run.</div>"
    first, last = _number(history.loss[0]), _number(history.loss[-1])
    epochs = f"{len(history.loss):,} epochs" if history.loss[1:] else "1 epoch"
    figure = Figure((4.4, 2.2), layout="constrained")
    loss_curve(history, figure.add_subplot())
    image = f'<img alt="Loss by epoch" src="data:image/png;base64,{png(figure)}">'
    return f"{_OPEN}<p>Loss {first} → {last} over {epochs}</p>{image}</div>"


def diagnosis_html(diagnosis: Diagnosis) -> str:
    findings = "".join(f"<p>{_text(finding)}</p>" for finding in diagnosis.findings())
    return f"{_OPEN}{_table(diagnosis.table())}{findings}</div>"


def png(figure: Figure) -> str:
    """A figure as PNG, in base 64."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode()


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row) + "</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"


def _text(text: object) -> str:
    return escape(str(text)).replace("\n", "<br>")


def _number(number: float) -> str:
    return f"{number + 0.0:.4g}"  # adding 0.0 turns −0 into 0
