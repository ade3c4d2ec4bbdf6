"""Makes ``python -m raggedrnn`` the same as the ``raggedrnn`` command."""

import sys

from raggedrnn._cli import main

if __name__ == "__main__":
    sys.exit(main())
