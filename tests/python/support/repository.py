"""Where things are in the checkout, and how its examples and tools are run."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests/python/fixtures"


def run(*command, **options):
    """Its output. A failure shows that too."""
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE, encoding="utf-8", **options)
    if done.returncode != 0:
        print(done.stdout)
    done.check_returncode()
    return done.stdout


def examples_of(page, language="python"):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
