"""Trained GRU networks on CPUs, over sequences of any lengths, with no padding."""

from raggedrnn import paddle
from raggedrnn._gru import Gru, GruCell, Layer
from raggedrnn._ops import add_n, cast, layer_norm
from raggedrnn._options import isas
from raggedrnn._stream import Stream

__all__ = ["Gru", "GruCell", "Layer", "Stream", "add_n", "cast", "isas", "layer_norm", "paddle"]
__version__ = "0.1.0"
