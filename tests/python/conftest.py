import pytest

from raggedrnn._cli import main


@pytest.fixture
def cli(capfd):
    """Runs a command line, and gives its status, its output and its errors."""

    def run(line):
        return main(line.split()), *capfd.readouterr()

    return run
