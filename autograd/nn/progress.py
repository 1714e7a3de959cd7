"""The progress bar, which a short run neither shows nor pays to import."""

from __future__ import annotations

import sys
import time
from typing import Any, Self

PATIENCE = 2.0  # seconds before a bar appears unasked


class Progress:
    def __init__(self, epochs: int, wanted: bool | None) -> None:
        wait = PATIENCE if wanted is None else 0.0 if wanted else float("inf")
        self.epochs, self.due = epochs, time.monotonic() + wait
        self.bar: Any = None

    def show(self, epoch: int, loss: float | None) -> None:
        if self.bar is None:
            if time.monotonic() < self.due:
                return
            from tqdm import tqdm

            # Jupyter paints stderr red, as if something had gone wrong.
            stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
            self.bar = tqdm(total=self.epochs, initial=epoch, unit="epoch", file=stream)
        if loss is not None:
            self.bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
        self.bar.update(epoch - self.bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.bar.close()
