import pytest

from autograd.compiler import engine
from autograd.nn import native


class Counted:
    """A function that counts its runs in Python. Compiled code that gave up would add to them."""

    def __init__(self, function):
        self.function, self.runs = function, 0

    def __call__(self, *args, **kwargs):
        self.runs += 1
        return self.function(*args, **kwargs)

    @property
    def traces(self):
        return self.runs / 2  # each is one run on symbols, and one on numbers to check it


@pytest.fixture(scope="session")
def counted():
    return Counted


@pytest.fixture(params=[(2, 16), (2, 32), (4, 16), (8, 32)], ids=["sse2", "neon", "avx2", "avx512"])
def vector_width(request, monkeypatch):
    """Plan as for another processor. LLVM splits or joins the vectors to suit this one."""
    width, registers = request.param
    pretended = engine.host()._replace(width=width, registers=registers)
    monkeypatch.setattr(engine, "_detected", lambda: pretended)
    monkeypatch.setattr(native, "_programs", {})
