"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from repository import ROOT, examples_of

PAGES = [
    *(ROOT / name for name in ("README.md", "CONTRIBUTING.md", "bench/README.md")),
    *sorted(ROOT.glob("docs/*.md")),
]


# tests/peers runs the one page that needs PyTorch.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples_of(p) and p.stem != "pytorch"], ids=lambda p: p.name
)
def test_examples_run(page):
    exec("\n".join(examples_of(page)), {})


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    ]
    assert links
    assert not [link for link in links if not link.exists()]
