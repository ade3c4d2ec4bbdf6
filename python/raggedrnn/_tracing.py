"""Keeps torch.compile out of our calls, whose arrays it cannot follow. It never imports PyTorch."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def untraced(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Under the compiler, a call of the function becomes a graph break, and runs as it is."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        if "torch._dynamo" in sys.modules:
            torch = sys.modules["torch"]
            # Where the compiler has given up on a caller it is not "compiling", and yet it waits
            # to trace each function that is called.
            if (
                torch.compiler.is_compiling()
                or torch._C._dynamo.eval_frame.get_eval_frame_callback()
            ):
                hidden: Callable[Arguments, Returned] = torch.compiler.disable(function)
                return hidden(*args, **kwargs)
        return function(*args, **kwargs)

    return call
