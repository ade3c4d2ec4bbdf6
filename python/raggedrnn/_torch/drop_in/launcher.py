"""Runs an unchanged script, module or command with its recurrent modules on raggedrnn.

At exit it says on standard error what was served. Training is left to PyTorch.
"""

import argparse
import atexit
import builtins
import functools
import os
import pkgutil
import runpy
import shutil
import sys
import types
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from raggedrnn._options import PRECISIONS
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.patching import Patch
from raggedrnn._torch.drop_in.service import Voice


class _Log(Voice):
    """Keeps its warnings for the end, since the program's own output must pass through as it is."""

    def __init__(self) -> None:
        self.cures: dict[str, str] = {}
        self.has_trained = False

    def say(self, subject: str, cause: Cause) -> None:
        self.cures[cause.text] = cause.cure


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m raggedrnn.torch",
        usage="%(prog)s [--precision P] (SCRIPT | COMMAND | -m MODULE) [ARGUMENTS]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--precision", choices=PRECISIONS, help="default: f32, and int8 for quantized modules")
    add("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    add("line", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.line:
        parser.error("expected a script, a command or -m MODULE")
    sys.argv[:] = name, *_ = arguments.line
    if not arguments.is_module:
        if not Path(name).exists() and not (name := shutil.which(name)):
            parser.error(f"found no script or command {sys.argv[0]!r}")
        if not _is_python(Path(name)):
            parser.error(
                f"{name} is no Python script: give the script or the module that it starts"
            )

    patch = Patch(arguments.precision, log := _Log()).__enter__()
    _leave_training_alone(patch, log)
    atexit.register(_report, patch, log, os.getpid())
    _run_as_main(name, arguments.is_module)


def _run_as_main(name: str, is_module: bool) -> None:
    """As Python itself does. runpy's public calls would take the program's __main__ away at its
    last line, when its threads and exit handlers may still want to pickle its classes."""
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    path = Path(name).absolute()
    is_archive = not is_module and pkgutil.get_importer(str(path)) is not None
    if not is_module and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        del sys.path[0]
        if not is_archive:
            sys.path.insert(0, str(path.resolve().parent))
    if is_archive:
        sys.path.insert(0, str(path))
    try:
        if is_module or is_archive:
            vars(runpy)["_run_module_as_main"](name if is_module else "__main__", is_module)
        else:
            vars(module).update(__file__=str(path), __cached__=None, __builtins__=builtins)
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # Without this one.
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


def _is_python(path: Path) -> bool:
    """pip starts a command with /bin/sh and '''exec' if the path of its interpreter is long."""
    if path.is_dir() or path.suffix.lower() in (".py", ".pyw", ".pyz", ".zip", ".exe"):
        return True
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(b"#!"):
        return b"python" in start.partition(b"\n")[0] or b"\n'''exec'" in start
    return b"\0" not in start


def _leave_training_alone(patch: Patch, log: _Log) -> None:
    """An optimizer alone proves nothing, since tools make one whenever they load a model. Once
    training has begun even validation is PyTorch's, since it may steer the training."""

    def notice(owner: Any, name: str, act: Callable[[], None]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            setattr(owner, name, original)
            act()
            return original(*args, **kwargs)

        setattr(owner, name, wrapper)

    def stop() -> None:
        log.has_trained = True
        patch.undo()

    notice(torch.optim.Optimizer, "__init__", patch._expect_training)
    notice(torch.optim.Optimizer, "zero_grad", stop)
    notice(torch.autograd, "backward", stop)


def _report(patch: Patch, log: _Log, process: int) -> None:
    if os.getpid() != process:
        return
    served: Counter[str] = Counter()
    left: Counter[tuple[str, str]] = Counter()
    for service in patch._history:
        served[f"{service.subject} in {service.precision}"] += service.served
        left.update({(service.subject, text): n for text, n in service.fallbacks.items()})
    lines = [f"served {n:,} call(s) of {subject}" for subject, n in served.items() if n]
    lines += [
        f"left {n:,} call(s) of {subject} to PyTorch, because {text}: {log.cures[text]}"
        for (subject, text), n in left.items()
    ]
    if log.has_trained:
        lines.append("left all calls to PyTorch once training had begun")
    absence = (
        "served nothing: this process called no nn.GRU, nn.LSTM, nn.RNN or cell, unless scripted"
    )
    for line in lines or ["served nothing" if patch._history else absence]:
        print(f"raggedrnn: {line}", file=sys.stderr)
