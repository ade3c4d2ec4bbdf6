"""The ``raggedrnn`` command.

Each subcommand is a module with ``add_arguments(parser)`` and ``run(arguments)``, whose docstring
is its help. It fails by raising: `main` turns the error into one line and an exit status.
"""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from raggedrnn import __version__
from raggedrnn._cli import _output, bench, convert, info, inspect, run, tag

_COMMANDS = {
    "tag": tag,
    "info": info,
    "inspect": inspect,
    "bench": bench,
    "run": run,
    "convert": convert,
}

_FAILED = 1
_BAD_USAGE = 2
_INTERRUPTED = 130  # 128 + SIGINT, as a shell reports it.
_PIPE_CLOSED = 141  # 128 + SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line and returns its exit status."""
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a name's characters.
            sys.stdout.reconfigure(errors="backslashreplace")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report(f"warning: {message}")
            arguments = _parser().parse_args(argv)
            _COMMANDS[arguments.command].run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except MemoryError:
        _report("out of memory")
    except OSError as error:
        cause = error.strerror or str(error)
        _report(cause if error.filename is None else f"{error.filename}: {cause}")
    except (ImportError, TypeError, ValueError) as error:
        _report(str(error))
    else:
        return 0
    return _FAILED


class _Store(argparse.Action):
    """Keeps an option's last value, as argparse does, but does not drop another in silence."""

    def __call__(self, parser: Any, given: Any, value: Any, option: str | None = None) -> None:
        earlier = vars(self).setdefault("first_value", value)
        if earlier is not value and earlier != value:
            warnings.warn(f"{option} is given more than once: only {value} counts", stacklevel=1)
        setattr(given, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Store)

    def error(self, message: str) -> NoReturn:
        _report(f"{message} (see {self.prog} --help)")
        sys.exit(_BAD_USAGE)


def _parser() -> argparse.ArgumentParser:
    # No abbreviations: an option added later would break the scripts that rely on them.
    parser = _Parser(
        prog="raggedrnn",
        description="Runs trained recurrent networks on CPUs, over sequences of any lengths.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"raggedrnn {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(
            commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        )
    return parser


def _report(message: str) -> None:
    print(f"raggedrnn: {_output.printable(message)}", file=sys.stderr)
