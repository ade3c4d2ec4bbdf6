"""Tags a corpus on a Dask cluster: python examples/tag_with_dask.py 'corpus/*.txt' tagged/

It needs raggedrnn[lac,dask]. The tagger travels to the workers as a pickle of plain weights, so
they need neither jieba nor the same CPU. Give --scheduler to use a cluster other than a local one.
"""

import argparse

import dask.bag
from dask.distributed import Client

from raggedrnn.lac import Tagger


def tag_lines(lines: list[str], tagger: Tagger) -> list[str]:
    """A whole partition in one call, since that is what makes a batch."""
    sentences = tagger.words(line.rstrip("\r\n") for line in lines)
    return [" ".join(f"{word.text}/{word.tag}" for word in words) for words in sentences]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a glob of UTF-8 text files")
    parser.add_argument("output", help="a folder, which gets one file for each of them")
    parser.add_argument("--scheduler", help="the address of a running cluster")
    arguments = parser.parse_args()

    local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local):
        tagger = dask.delayed(Tagger(threads=1))  # Dask supplies the parallelism.
        lines = dask.bag.read_text(arguments.corpus, encoding="utf-8-sig")
        tagged = lines.map_partitions(tag_lines, tagger)
        tagged.to_textfiles(f"{arguments.output}/*.txt", encoding="utf-8", last_endline=True)


if __name__ == "__main__":
    main()
