"""The playground's line to the browser. Only this file needs the notebook extra.

There is no training thread. While playing, the browser asks for an epoch each time that it has
drawn the last, so frames cannot pile up, and training stops when no page is showing it.
"""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

if TYPE_CHECKING:
    from autograd.viz.playground import Playground

_ASSETS = files("autograd.viz") / "assets"


class Widget(anywidget.AnyWidget):
    # Text, not paths: anywidget ties each widget to its file's watcher, and never lets it go.
    _esm = (_ASSETS / "playground.js").read_text(encoding="utf-8")
    _css = (_ASSETS / "playground.css").read_text(encoding="utf-8")

    scene = traitlets.Dict().tag(sync=True)
    frame = traitlets.Dict().tag(sync=True)
    lesson = traitlets.Dict().tag(sync=True)  # the walkthrough that is open, if one is

    def __init__(self, playground: Playground) -> None:
        super().__init__()
        self._playground, self._serial = playground, 0
        self.on_msg(Widget._receive)

    def refresh(self, error: str = "") -> None:
        self._serial += 1
        with self.hold_sync():
            self.scene = self._playground.scene()
            self.frame = self._playground.frame() | {"serial": self._serial, "error": error}

    def close(self) -> None:
        if self.comm is not None:
            self.layout.close()  # a widget of its own, which ipywidgets would keep for ever
        super().close()

    def _receive(self, message: dict[str, Any], buffers: object) -> None:
        with self._playground.lock:
            try:
                self._obey(message)
            except Exception as error:  # ipywidgets would put it in a log that nobody has open
                self._playground.playing = False
                self.refresh(str(error) or type(error).__name__)

    def _obey(self, message: dict[str, Any]) -> None:
        playground = self._playground
        match message:
            case {"do": "tick", "after": serial}:
                if serial != self._serial:  # a second view of the same widget asked first
                    return
                if playground.playing:
                    return playground.step()
            case {"do": "play" | "pause" as wish}:
                playground.playing = wish == "play"
            case {"do": "step"}:
                playground.playing = False
                return playground.step()
            case {"do": "reset"}:
                return playground.reset()
            case {"do": "configure", "changes": changes}:
                return playground.configure(**changes)
            case {"do": "open", "point": point}:
                page = playground.walkthrough(point)._repr_html_()
                self.lesson = {"point": point, "epoch": len(playground.history.loss), "html": page}
            case {"do": "close"}:
                self.lesson = {}
        self.refresh()
