"""Tags a few Chinese sentences with the LAC model, then measures its speed on this CPU."""

import os
import statistics
import time

import raggedrnn as rr
from raggedrnn.lac import Tagger

SENTENCES = [
    "今天天气很好",
    "李明下周一从上海坐高铁去杭州开会",
    "这家图书馆收藏了两万多册关于古代天文学的书籍",
    "浙江大学的研究人员在2019年秋天发布了一份关于长江水质的报告",
    "虽然外面一直下着大雨但是孩子们仍然坚持走到山顶因为他们想亲眼看看云海和日出",
]
COPIES = 200
RUNS = 5


def characters_per_second(tagger: Tagger, sentences: list[str]) -> list[float]:
    """The speed of each of RUNS calls, after one that warms up."""
    characters = sum(map(len, sentences))
    tagger.words(sentences)
    speeds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        tagger.words(sentences)
        speeds.append(characters / (time.perf_counter() - start))
    return speeds


def main() -> None:
    tagger = Tagger()
    for sentence, words in zip(SENTENCES, tagger.words(SENTENCES), strict=True):
        print(sentence)
        print("   ", *(f"{word.text}/{word.tag}" for word in words))

    batch = SENTENCES * COPIES
    isa = os.environ.get("RAGGEDRNN_ISA") or rr.isas()[0]
    print(f"\nFrom text to tagged words: {len(batch):,} sentences, f32, {isa} kernels")
    for label, timed in [("one thread", Tagger(threads=1)), ("all threads", tagger)]:
        speeds = characters_per_second(timed, batch)
        print(
            f"    {label:<12}{statistics.median(speeds):>9,.0f} characters/s"
            f"  (median of {RUNS}, from {min(speeds):,.0f} to {max(speeds):,.0f})"
        )
    print("\nTag your own text with: raggedrnn tag FILE")


if __name__ == "__main__":
    main()
