"""A small random tagging model: its files, and what the float64 reference makes of it."""

from itertools import pairwise

import numpy as np

import reference
from raggedrnn.lac import Word
from tensor_files import saved

TAGS = ["n-B", "n-I", "LOC-B", "LOC-I", "O"]
# Row 6 has no entry, and "\x1c" and U+2028 end a line for str.splitlines.
VOCABULARY = {"山": 0, "水": 1, "a": 2, "\x1c": 3, "\u2028": 4, "𠀀": 5, "OOV_NUM": 7, "OOV": 8}
ALPHABET = [*"山水a\x1c\u2028𠀀火 \0\ud800\U0010ffff"]


def random_weights():
    shapes = {"word_emb": (9, 6), "fc_4.w_0": (14, 5), "fc_4.b_0": (5,), "crfw": (7, 5)}
    for number, (inputs, hidden) in enumerate([(6, 4), (6, 4), (8, 7), (8, 7)]):
        shapes[f"fc_{number}.w_0"] = (inputs, 3 * hidden)
        shapes[f"fc_{number}.b_0"] = (3 * hidden,)
        shapes[f"gru_{number}.w_0"] = (hidden, 3 * hidden)
        shapes[f"gru_{number}.b_0"] = (1, 3 * hidden)
    rng = np.random.default_rng(34)
    scales = {"word_emb": 3.0, "fc_4.w_0": 3.0}  # With this seed, every pair of tags occurs.
    return {
        name: rng.normal(0, scales.get(name, 0.4), shape).astype(np.float32)
        for name, shape in shapes.items()
    }


WEIGHTS = random_weights()


def random_sentences(count):
    rng = np.random.default_rng(1)
    lengths = [0, *rng.integers(0, 20, count - 2), 0]
    return ["".join(ALPHABET[i] for i in rng.integers(len(ALPHABET), size=n)) for n in lengths]


def reference_tags(sentence):
    if not sentence:
        return []
    features = reference.multi_gru(
        WEIGHTS["word_emb"][[VOCABULARY.get(c, VOCABULARY["OOV"]) for c in sentence]],
        [0, len(sentence)],
        [WEIGHTS[f"fc_{i}.w_0"] for i in range(4)],
        [WEIGHTS[f"gru_{i}.w_0"] for i in range(4)],
        [WEIGHTS[f"fc_{i}.b_0"] + WEIGHTS[f"gru_{i}.b_0"] for i in range(4)],
    )
    scores = features @ WEIGHTS["fc_4.w_0"] + WEIGHTS["fc_4.b_0"]
    start, end, transitions = WEIGHTS["crfw"][0], WEIGHTS["crfw"][1], WEIGHTS["crfw"][2:]
    best, paths = start + scores[0], [[tag] for tag in TAGS]
    for row in scores[1:]:
        steps = best[:, None] + transitions
        paths = [[*paths[i], tag] for i, tag in zip(steps.argmax(0), TAGS, strict=True)]
        best = steps.max(0) + row
    return paths[np.argmax(best + end)]


def reference_words(sentence, tags):
    """For text in which each character is a grapheme cluster."""

    def starts_word(i):
        if i == 0 or sentence[i].isspace() or sentence[i - 1].isspace():
            return i == 0 or sentence[i].isspace() != sentence[i - 1].isspace()
        return tags[i].endswith("-B") or (tags[i] == "O" and tags[i - 1] != "O")

    bounds = [*filter(starts_word, range(len(tags))), len(tags)]
    return [
        Word(sentence[i:j], "w" if sentence[i].isspace() else tags[i].split("-")[0])
        for i, j in pairwise(bounds)
    ]


def write_model(folder):
    (folder / "model_baseline").mkdir(parents=True)
    for name, array in WEIGHTS.items():
        (folder / "model_baseline" / name).write_bytes(saved(array))
    words = "".join(f"{id_}\t{text}\n" for text, id_ in VOCABULARY.items())
    (folder / "word.dic").write_text(words, "utf-8")
    (folder / "tag.dic").write_text("".join(f"{i}\t{tag}\n" for i, tag in enumerate(TAGS)), "utf-8")
    return folder


def write_baidu_models(folder):
    """The same network in the layout of Baidu's package, and a small rank model beside it."""
    rng = np.random.default_rng(2)
    shapes = {"word_emb": (9, 4), "embedding_1.w_0": (6, 2), "fc_2.w_0": (6, 5), "fc_2.b_0": (5,)}
    shapes |= {"fc_3.w_0": (5, 4), "fc_3.b_0": (4,)}
    for n in range(2):
        shapes |= {f"fc_{n}.w_0": (6, 12), f"fc_{n}.b_0": (12,)}
        shapes |= {f"lstm_{n}.w_0": (3, 12), f"lstm_{n}.b_0": (1, 21)}
    ranker = {name: np.float32(rng.normal(0, 1.5, shape)) for name, shape in shapes.items()}
    dictionaries = {
        "word.dic": "".join(f"{id_}\t{text}\n" for text, id_ in (VOCABULARY | {"山水": 6}).items()),
        "tag.dic": "0\told-B\n" + "".join(f"{i}\t{tag}\n" for i, tag in enumerate(TAGS)),
        "q2b.dic": "火\ta\n",
        "small_seg.dic": "山水 5\n水火 900\n",
    }
    for mode, weights in {"seg": WEIGHTS, "lac": WEIGHTS, "rank": ranker}.items():
        for part in ("conf", "model"):
            (folder / f"{mode}_model" / part).mkdir(parents=True)
        for name, text in dictionaries.items():
            (folder / f"{mode}_model/conf" / name).write_text(text, "utf-8")
        for name, array in weights.items():
            (folder / f"{mode}_model/model" / name).write_bytes(saved(array))
    return folder
