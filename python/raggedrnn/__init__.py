"""Trained GRU networks on CPUs, over sequences of any lengths, with no padding."""

from raggedrnn import paddle
from raggedrnn._cell import GruCell, Layer
from raggedrnn._gru import Gru
from raggedrnn._ops import add_n, cast, layer_norm
from raggedrnn._options import isas
from raggedrnn._stream import Stream

__all__ = ["Gru", "GruCell", "Layer", "Stream", "add_n", "cast", "isas", "layer_norm", "paddle"]
__version__ = "0.1.0"

# Pickles name a class by its module, and only this one is sure to stay.
Gru.__module__ = GruCell.__module__ = Layer.__module__ = Stream.__module__ = __name__
