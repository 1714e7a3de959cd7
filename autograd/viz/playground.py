"""A network to train by pressing buttons.

All the state and the numbers are here, in plain Python. playground_widget.py carries frames to the
browser, and assets/playground.js draws them.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from autograd import nn
from autograd.nn.data import Table
from autograd.nn.diagnosis import layer_outputs
from autograd.nn.init import ACTIVATIONS, choose, count
from autograd.op import NotANumber, is_real
from autograd.viz import plane, plots
from autograd.viz.display import png
from autograd.viz.playground_data import SHAPES, own_data, sample

if TYPE_CHECKING:
    from autograd.viz.playground_widget import Widget

MAX_LAYERS, MAX_WIDTH = 6, 16
OPTIMIZERS: dict[str, Callable[..., nn.Optimizer]] = {
    "sgd": nn.SGD,
    "momentum": partial(nn.SGD, momentum=0.9),
    "adam": nn.Adam,
}

_OWN = "yours"
_SIDE = 64  # of the grid on which the boundary is drawn; a neuron's tile takes every other line
_CURVE = 200  # points of the loss curve in a frame


class Settings(NamedTuple):
    data: str
    layers: tuple[int, ...]
    activation: str
    seed: int
    optimizer: str
    lr: float
    batch_size: int


class Playground:
    """What `ag.playground` returns. `X`, `y`, `classes`, `history` and `settings` are to read.

    `y` holds places in `classes`. Two classes have one sigmoid output; more have a logit each.
    """

    def __init__(self, own: tuple[Table, Table] | None, settings: Settings) -> None:
        # JupyterLab may run the buttons' handlers in another thread while a cell is running.
        self.lock = threading.RLock()
        self._own = own
        self._widget: Widget | None = None
        self.settings = self._checked(settings)
        self.reset()

    @property
    def model(self) -> nn.MLP:
        """The network itself. Asking for it pauses, so that it holds still while you use it."""
        with self.lock:
            self.playing = False
            return self._model

    def reset(self) -> None:
        """Start again with a new model. One that you took earlier is left as it is."""
        with self.lock:
            chosen = self.settings
            self.X, y = self._own if self._own and chosen.data == _OWN else sample(chosen.data)
            self.classes, self.y = np.unique(y, return_inverse=True)
            two = len(self.classes) == 2
            self._model = nn.MLP(
                2,
                [*chosen.layers, 1 if two else len(self.classes)],
                activation=chosen.activation,
                output="sigmoid" if two else "linear",
                seed=chosen.seed,
            )
            self._loss = nn.bce if two else nn.cross_entropy
            self._optimizer = OPTIMIZERS[chosen.optimizer](self._model.parameters(), chosen.lr)
            self._grid = plane.grid(self.X, _SIDE)
            self.history, self.playing = nn.History([]), False
            if self._widget is not None:
                self._widget.lesson = {}  # it was about the old model
            self._changed()

    def configure(self, **changes: Any) -> None:
        """Change settings. A new optimizer, lr or batch_size keeps the weights; the rest reset."""
        with self.lock:
            old = self.settings
            for name in changes:
                choose(name, old._asdict(), "setting")
            self.settings = new = self._checked(old._replace(**changes))
            if old._replace(optimizer=new.optimizer, lr=new.lr, batch_size=new.batch_size) != new:
                return self.reset()
            if new.optimizer != old.optimizer:
                self._optimizer = OPTIMIZERS[new.optimizer](self._model.parameters())
            self._optimizer.lr = new.lr
            self._changed()

    def step(self, epochs: int = 1) -> None:
        """Train, exactly as that many presses of Step would."""
        with self.lock:
            try:
                for _ in range(count(epochs, "epochs", least=0)):
                    self.history.loss += nn.fit(
                        self._model,
                        self.X,
                        self.y,
                        loss=self._loss,
                        optimizer=self._optimizer,
                        epochs=1,
                        batch_size=self.settings.batch_size,
                        seed=self.settings.seed + len(self.history.loss),
                        progress=False,
                    ).loss
            finally:
                self._changed()

    def walkthrough(self, point: int) -> Any:
        """Both passes for one row of `X`, with the update too if the optimiser is plain SGD."""
        from autograd.viz import walkthrough

        with self.lock:
            if count(point, "point", least=0) >= len(self.X):
                raise ValueError(f"point must be from 0 to {len(self.X) - 1}, but got {point}")
            loss = self._loss(self.model(self.X[point]), self.y[point])
            plain = self.settings.optimizer == "sgd"
            return walkthrough(loss, lr=self.settings.lr if plain else None)

    def close(self) -> None:
        """Remove the widget, which Jupyter otherwise keeps until the kernel stops."""
        with self.lock:
            if self._widget is not None:
                self._widget.close()
            self._widget, self.playing = None, False

    # What the browser draws

    def scene(self) -> dict[str, Any]:
        """The part that training does not change. Points are fractions of the picture's size."""
        with self.lock:
            xs, ys, _ = self._grid
            low, high = np.array([xs[0], ys[0]]), np.array([xs[-1], ys[-1]])
            places = ((self.X - low) / (high - low) * (_SIDE - 1) + 0.5) / _SIDE
            return {
                "settings": self.settings._asdict(),
                "choices": self._choices(),
                "points": np.column_stack([places, self.y]).round(4).tolist(),
                "classes": [f"{kind:g}" for kind in self.classes],
                "colours": plane.CLASSES,
                "ranges": f"x₁ {low[0]:.3g} to {high[0]:.3g}, x₂ {low[1]:.3g} to {high[1]:.3g}",
                "unscaled": bool(np.abs(self.X).max() > 10),
            }

    def frame(self) -> dict[str, Any]:
        """The network as it is now. Pictures are square, in RGBA bytes, from the top left."""
        with self.lock, np.errstate(all="ignore"):  # a diverging run still has to be drawn
            *hidden, output = self._responses(self._grid[2])
            losses = self.history.loss
            curve = losses[:: len(losses) // _CURVE + 1] + losses[-1:]
            return {
                "epoch": len(losses),
                "losses": curve,
                "accuracy": float((_winners(self._responses(self.X)[-1]) == self.y).mean()),
                "boundary": _pixels(_class_colours(output)),
                "neurons": [[self._tile(unit) for unit in layer.T] for layer in hidden],
                "weights": self._model.get_weights()[0],
                "playing": self.playing,
            }

    def _responses(self, points: Table) -> list[Table]:
        return [np.nan_to_num(each) for each in layer_outputs(self._model, points)]

    def _tile(self, response: Table) -> bytes:
        low, high = plane.shading_range(self.settings.activation, response)
        coarse = response.reshape(_SIDE, _SIDE)[::2, ::2].reshape(-1)
        return _pixels(plane.SHADING((coarse - low) / (high - low)))

    def _changed(self) -> None:
        if self._widget is not None:
            self._widget.refresh()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The widget, and a still picture for viewers that have no kernel."""
        from autograd.viz.playground_widget import Widget

        with self.lock:
            self._widget = self._widget or Widget(self)
            self._widget.refresh()
            figure = Figure((7.6, 3), layout="constrained")
            left, right = figure.subplots(1, 2)
            with suppress(NotANumber, OverflowError):  # a diverged model needs its Reset button
                plots.decision_boundary(self._model, self.X, self.y, left)
            plots.loss_curve(self.history, right)
            figure.suptitle("A still of the playground. Run this cell for the live one.", size=10)
            data, metadata = self._widget._repr_mimebundle_(**options) or ({}, {})
            return data | {"text/plain": repr(self), "image/png": png(figure)}, metadata

    def __repr__(self) -> str:
        return f"Playground({self.settings.data!r}, {self._model!r}, {self.history!r})"

    # Settings, as a cell or the controls give them

    def _choices(self) -> dict[str, list[str]]:
        data = [*SHAPES, _OWN] if self._own else [*SHAPES]
        return {"data": data, "activation": [*ACTIVATIONS], "optimizer": [*OPTIMIZERS]}

    def _checked(self, given: Settings) -> Settings:
        names: dict[str, Any] = {
            what: choose(getattr(given, what), {name: name for name in choices}, what)
            for what, choices in self._choices().items()
        }
        return Settings(
            layers=_widths(given.layers),
            seed=count(given.seed, "seed", least=0),
            lr=_rate(given.lr),
            batch_size=count(given.batch_size, "batch_size"),
            **names,
        )


def playground(
    data: Any = "moons",
    y: Any = None,
    *,
    layers: Sequence[int] = (4, 4),
    activation: str = "tanh",
    optimizer: str = "adam",
    lr: float = 0.01,
    batch_size: int = 20,
    seed: int = 0,
) -> Playground:
    """A live network in Jupyter. Keep the result, and its `.model` is yours in the next cell.

    data        "xor", "moons", "circles" or "spiral"; or your own X, of two columns, with y
    layers      the widths of the hidden layers
    optimizer   "sgd", "momentum" or "adam"
    """
    if find_spec("anywidget") is None:
        raise ImportError(
            "ag.playground needs the notebook extra. In the project's folder, run "
            'pip install ".[notebook]", or else pip install anywidget; then restart Jupyter.'
        )
    if isinstance(data, str) != (y is None):
        raise TypeError(f"give either a name ({', '.join(SHAPES)}), or both X and y")
    own = None if y is None else own_data(data, y)
    name = _OWN if own else data
    return Playground(
        own, Settings(name, _widths(layers), activation, seed, optimizer, lr, batch_size)
    )


def _widths(layers: Any) -> tuple[int, ...]:
    if isinstance(layers, str) and re.fullmatch(r"[\d\s,;\[\]()-]*", layers):
        layers = [int(width) for width in re.findall(r"(?<!\d)-?\d+", layers)]
    if isinstance(layers, str) or not isinstance(layers, Iterable):
        raise ValueError(f"layers must list the hidden widths, as in [8, 8], but got {layers!r}")
    widths = tuple(count(width, "a layer's width") for width in layers)
    if len(widths) > MAX_LAYERS or any(width > MAX_WIDTH for width in widths):
        raise ValueError(
            f"the playground shows up to {MAX_LAYERS} hidden layers of {MAX_WIDTH} neurons, "
            f"but got {list(widths)}. For more, use nn.fit."
        )
    return widths


def _rate(lr: Any) -> float:
    if not (is_real(lr) and 0 < lr < np.inf):
        raise ValueError(f"lr must be a number above 0, such as 0.01, but got {lr!r}")
    return float(lr)


def _winners(outputs: Table) -> Any:
    return outputs[:, 0] >= 0.5 if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def _class_colours(outputs: Table) -> Any:
    if outputs.shape[1] == 1:
        return plane.SHADING(outputs[:, 0])
    return 0.6 + 0.4 * to_rgba_array(plane.CLASSES)[_winners(outputs)]


def _pixels(colours: Any) -> bytes:
    side = round(len(colours) ** 0.5)
    return bytes((colours.reshape(side, side, 4)[::-1] * 255).round().astype(np.uint8).tobytes())
