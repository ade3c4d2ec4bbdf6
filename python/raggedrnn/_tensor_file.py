"""Older pickles of `raggedrnn.paddle.read_tensor` and `read_tensors` name this module."""

from raggedrnn._paddle.tensor_file import read_tensor, read_tensors

__all__ = ["read_tensor", "read_tensors"]
