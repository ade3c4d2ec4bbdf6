"""The entry point of the ``raggedrnn`` command, and of ``python -m raggedrnn``."""

import os
import signal
import sys


def main() -> int:
    # A KeyboardInterrupt during these imports would end in a traceback, and there is nothing to
    # clean up yet.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    from raggedrnn import _cli

    signal.signal(signal.SIGINT, handler)
    return _cli.main()


if __name__ == "__main__":
    sys.exit(main())
