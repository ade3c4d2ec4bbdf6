"""Tags a few Chinese sentences with the LAC model, then measures each precision on this CPU."""

import os
import timeit
from functools import partial
from random import Random

import numpy as np

import raggedrnn as rr
from raggedrnn.lac import Tagger

SENTENCES = [
    "今天天气很好",
    "李明下周一从上海坐高铁去杭州开会",
    "这家图书馆收藏了两万多册关于古代天文学的书籍",
    "浙江大学的研究人员在2019年秋天发布了一份关于长江水质的报告",
    "虽然外面一直下着大雨但是孩子们仍然坚持走到山顶因为他们想亲眼看看云海和日出",
]
BATCH = 500
RUNS = 5
PRECISIONS = ["f32", "bf16", "int8", "int16"]


def characters_per_second(taggers: list[Tagger], sentences: list[str]) -> list[float]:
    """Each tagger's median speed. They take turns, so that noise falls on all alike."""
    seconds = [
        [timeit.timeit(partial(tagger.words, sentences), number=1) for tagger in taggers]
        for _ in range(RUNS)
    ]
    return [sum(map(len, sentences)) / median for median in np.median(seconds, axis=0)]


def shuffled_phrases() -> list[str]:
    """Many different sentences, each made of three pieces of the built-in ones."""
    random = Random(0)
    pieces = [text[i : i + 7] for text in SENTENCES for i in range(len(text) - 1)]
    return ["".join(random.sample(pieces, 3)) for _ in range(BATCH)]


def main() -> None:
    tagger = Tagger()
    for sentence, words in zip(SENTENCES, tagger.words(SENTENCES), strict=True):
        print(sentence)
        print("   ", *(f"{word.text}/{word.tag}" for word in words))

    batch = shuffled_phrases()
    taggers = [Tagger(precision) for precision in PRECISIONS]
    alone = characters_per_second([Tagger(each, threads=1) for each in PRECISIONS], batch)
    together = characters_per_second(taggers, batch)
    tags = [np.concatenate(each.tags(batch)) for each in taggers]

    isa = os.environ.get("RAGGEDRNN_ISA") or rr.isas()[0]
    print(f"\nCharacters a second from text to tagged words, on {isa} (median of {RUNS}):\n")
    print(f"    {'':6}{'one thread':>12}{'all threads':>14}{'same tag as f32':>18}")
    for precision, one, every, tagged in zip(PRECISIONS, alone, together, tags, strict=True):
        print(f"    {precision:6}{one:12,.0f}{every:14,.0f}{np.mean(tagged == tags[0]):18.2%}")
    print("\nTag your own text with: raggedrnn tag FILE")


if __name__ == "__main__":
    main()
