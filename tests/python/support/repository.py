"""Where things are in the checkout."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests/python/fixtures"


def examples_of(page, language="python"):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
