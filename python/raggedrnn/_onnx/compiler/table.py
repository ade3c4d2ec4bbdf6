"""All the operators that a program may have. Each family adds its own as it is imported."""

from raggedrnn._onnx.compiler import arithmetic as arithmetic
from raggedrnn._onnx.compiler import convolutions as convolutions
from raggedrnn._onnx.compiler import movement as movement
from raggedrnn._onnx.compiler import products as products
from raggedrnn._onnx.compiler import recurrent as recurrent
from raggedrnn._onnx.compiler import reductions as reductions
from raggedrnn._onnx.compiler import resizing as resizing
from raggedrnn._onnx.compiler import spectra as spectra
from raggedrnn._onnx.compiler.operators import OPERATORS as OPERATORS
