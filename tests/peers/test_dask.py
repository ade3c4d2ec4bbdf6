import subprocess
import sys

from repository import ROOT

EXAMPLE = ROOT / "examples/tag_with_dask.py"


def test_the_example_tags_a_corpus_on_a_local_cluster(tmp_path):
    (tmp_path / "a.txt").write_bytes("我来到北京清华大学\r\n\r\n我来到".encode("utf-8-sig"))
    (tmp_path / "b.txt").write_text("我来到\n", "utf-8")
    command = [sys.executable, EXAMPLE, tmp_path / "*.txt", tmp_path / "tagged"]
    subprocess.run(command, check=True, timeout=300)
    outputs = [path.read_text("utf-8") for path in sorted(tmp_path.glob("tagged/*"))]
    assert outputs == ["我/r 来到/v 北京清华大学/ORG\n\n我/r 来到/v\n", "我/r 来到/v\n"]
