"""Running a `Trainer` over the data, a millisecond at a time, so that Ctrl-C is seen.

Native code updates the weights in place, and a step that fails leaves one that is not finite. So we
keep a copy from after each sound call, and go back to it to find the step that failed.
"""

from __future__ import annotations

import ctypes
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.drivers import TrainingJob
from autograd.compiler.kernels import to_lanes
from autograd.compiler.runtime import Table, address
from autograd.compiler.training import Trainer

_NO_LIMIT = 2**53


class Checkpoint(NamedTuple):
    steps: int
    state: Table


class Run:
    """One training run's memory. A `Trainer` may serve several at once."""

    def __init__(self, trainer: Trainer, inputs: Table, targets: Table, batch: int) -> None:
        self._trainer, self._data, self._batch = trainer, (inputs, targets), batch
        self._rows = len(inputs)
        self._memory = memory = trainer.block.layout.allocate()
        self._start = memory.ctypes.data
        self._sources = trainer.block.sources(self._data)
        self._clock = memory[trainer.clock :][:3]
        size = trainer.state_rows * len(trainer.slots)
        self._state = memory[trainer.state :][:size].reshape(trainer.state_rows, -1)

    def load(self, rate: float, steps: int, state: list[list[float]], frozen: list[float]) -> None:
        """`state` is the weights, then each row of the optimiser's state."""
        trainer = self._trainer
        self._sound = Checkpoint(steps, np.array(state, np.float64)[:, trainer.slots])
        self._state[:] = self._sound.state
        self._clock[:] = steps + 1, 1.0, rate
        self._memory[trainer.frozen :][: len(trainer.captured)] = frozen

    def save(self) -> tuple[int, list[list[float]]]:
        """The steps taken and the state, as of the last whole and sound step."""
        steps, state = self._sound
        return steps, state[:, self._trainer.columns].tolist()

    def aim(self, totals: Table, start: int, stop: int, order: NDArray[np.int32] | None) -> None:
        """Set the next rows, counted straight through the epochs, which `totals` are for."""
        trainer, rows, linked = self._trainer, self._rows, self._trainer.linked
        whole = start % rows % self._batch == stop % rows % self._batch == 0
        if not (whole and 0 <= start <= stop <= len(totals) * rows):
            raise ValueError(f"rows {start} to {stop} are not whole batches of these epochs")
        if order is not None and not 0 <= order.min() <= order.max() < rows:
            raise ValueError(f"an order must list rows from 0 to {rows - 1}")
        self._totals, self._order = totals, order  # the job holds only their addresses
        job = TrainingJob(
            epoch=0,
            batch_start=0,
            row=0,
            start=start,
            stop=stop,
            rows=rows,
            batch=self._batch,
            order=0 if order is None else address(order, np.int32, stop - start),
            totals=address(totals, np.float64, len(totals)),
            to_lanes=linked.code[to_lanes, trainer.width].address,
            sources=ctypes.addressof(self._sources),
            lanes=trainer.block.lanes,
            gradient_steps=linked.addresses[0],
            update_steps=linked.addresses[1],
            clock=trainer.clock,
            loss=trainer.loss,
            weight_count=len(trainer.slots),
        )
        self._job = (ctypes.c_int64 * len(job))(*job)
        self.seek(start)

    def seek(self, done: int) -> None:
        """Go on from the batch that starts `done` rows in."""
        epoch, row = divmod(done, self._rows)
        self._job[:3] = [epoch, row, row]

    def advance(self) -> tuple[int, bool]:
        """Train for a moment. Returns the rows done in whole steps, and whether the next fails."""
        trainer, job, sound = self._trainer, self._job, self._sound
        epoch, done, last_step = job[0], self._done(), _NO_LIMIT
        total = self._totals[epoch]
        while True:
            with trainer.linked.shield():
                bad_loss = trainer.run(
                    self._start, ctypes.addressof(job), trainer.blocks_a_call, last_step
                )
            steps = int(self._clock[0]) - 1
            if steps == sound.steps:  # still in the middle of a large batch
                return done, False
            if not bad_loss and np.isfinite(self._state[0]).all():
                self._sound = Checkpoint(steps, self._state.copy())
                return self._done(), False

            self._totals[epoch : job[0] + 1], self._totals[epoch] = 0.0, total
            self._state[:], self._clock[0] = sound.state, sound.steps + 1
            self.seek(done)
            if steps == sound.steps + 1:
                return done, True
            last_step = (sound.steps + steps) // 2

    def _done(self) -> int:
        done: int = self._job[0] * self._rows + self._job[1]
        return done
