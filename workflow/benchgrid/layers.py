"""What a plugin describes a network with. See `benchgrid.network`."""

from benchgrid.workloads.network import Examples, Network
from benchgrid.workloads.network_blocks import Concat, EncoderDecoder, Sum
from benchgrid.workloads.network_layers import (
    AveragePool,
    BatchNorm,
    Conv,
    Dense,
    Embedding,
    Flatten,
    Layer,
    Lrn,
    Lstm,
    MaxPool,
    Relu,
)
from benchgrid.workloads.network_training import Adam, CrossEntropy, MeanSquaredError, Sgd

__all__ = [
    "Adam",
    "AveragePool",
    "BatchNorm",
    "Concat",
    "Conv",
    "CrossEntropy",
    "Dense",
    "Embedding",
    "EncoderDecoder",
    "Examples",
    "Flatten",
    "Layer",
    "Lrn",
    "Lstm",
    "MaxPool",
    "MeanSquaredError",
    "Network",
    "Relu",
    "Sgd",
    "Sum",
]
