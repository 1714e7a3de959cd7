"""Small neural networks: modules, losses, optimisers and a training loop."""

from autograd.nn.diagnosis import diagnose
from autograd.nn.losses import bce, cross_entropy, half_sse, hinge, mse
from autograd.nn.modules import MLP, Layer, Module, Neuron
from autograd.nn.optim import SGD, Adam, Optimizer
from autograd.nn.perceptron import Perceptron
from autograd.nn.storage import load
from autograd.nn.train import History, fit

__all__ = [
    "MLP", "SGD", "Adam", "History", "Layer", "Module", "Neuron", "Optimizer", "Perceptron", "bce",
    "cross_entropy", "diagnose", "fit", "half_sse", "hinge", "load", "mse",
]  # fmt: skip
