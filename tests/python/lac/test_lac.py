"""The tagger: a small random model against the float64 reference, then the real model."""

import re
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import raggedrnn as rr
import reference
from lac_model import TAGS, WEIGHTS, random_sentences, reference_tags, reference_words, write_model
from raggedrnn._lac.network import BATCH_CHARACTERS
from raggedrnn._paddle.layout import cell_from_paddle
from raggedrnn.lac import Tagger, Word
from tensor_files import saved


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model")


@pytest.mark.parametrize("with_bias", [False, True])
@pytest.mark.parametrize("origin_mode", [False, True])
def test_paddle_layout(origin_mode, with_bias):
    x = WEIGHTS["word_emb"]
    bias = WEIGHTS["gru_0.b_0"] if with_bias else None
    weights = WEIGHTS["fc_0.w_0"], WEIGHTS["gru_0.w_0"], bias
    y, _ = rr.Gru([rr.Layer(forward=cell_from_paddle(*weights, origin_mode=origin_mode))])(x)
    expected = reference.fusion_gru(x, [0, len(x)], *weights, origin_mode=origin_mode)
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_tags_and_words_match_the_reference(model, isa):
    sentences = random_sentences(60)
    tags = [reference_tags(sentence) for sentence in sentences]
    assert len({pair for row in tags for pair in pairwise(row)}) == len(TAGS) ** 2
    tagger = Tagger(model=model, isa=isa)
    assert tagger.tags(sentences) == tags
    assert tagger.words(sentences) == list(map(reference_words, sentences, tags))


def test_results_do_not_depend_on_batches_or_threads(model):
    sentences = random_sentences(2000)
    sentences[7] = "山水" * BATCH_CHARACTERS
    alone = Tagger(model=model, threads=1)
    expected = [alone.words([sentence])[0] for sentence in sentences]
    assert Tagger(model=model, threads=2).words(iter(sentences)) == expected
    assert ["".join(word.text for word in words) for words in expected] == sentences


def test_one_tagger_serves_many_threads(model):
    tagger = Tagger(model=str(model))
    batches = [random_sentences(count) for count in range(10, 400, 20)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.words, batches)) == list(map(tagger.words, batches))


def test_nothing_to_tag(model):
    tagger = Tagger(model=model)
    assert tagger.tags([]) == tagger.words([]) == []
    assert tagger.tags(["", ""]) == tagger.words(["", ""]) == [[], []]


@pytest.mark.parametrize("sentence", ["", "山水" * 10])
def test_working_memory_does_not_grow_with_the_input(model, sentence):
    tagger = Tagger(model=model)

    def working_bytes(count):
        sentences = [sentence] * count
        tracemalloc.start()
        tags = tagger.tags(sentences)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(tags) == count
        return peak - kept

    assert working_bytes(8 * BATCH_CHARACTERS) < 2 * working_bytes(BATCH_CHARACTERS)


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ("山水", r"expected a list of str, got str; write \[sentence\]"),
        (b"ab", "expected a list of str, got bytes"),
        (["山", None], r"sentences\[1\]: expected str, got NoneType"),
    ],
)
@pytest.mark.parametrize("method", [Tagger.tags, Tagger.words])
def test_sentences_of_a_wrong_type(model, method, sentences, message):
    with pytest.raises(TypeError, match=message):
        method(Tagger(model=model), sentences)


@pytest.mark.parametrize(("name", "value"), [("precision", "f8"), ("isa", "z80"), ("threads", -1)])
def test_a_bad_option_is_refused_at_once(model, name, value):
    with pytest.raises(ValueError, match=name):
        Tagger(model=model, **{name: value})


@pytest.mark.parametrize("name", ["word.dic", "tag.dic", "crfw", "gru_3.b_0"])
def test_a_missing_file(model, name):
    next(model.rglob(name)).unlink()
    with pytest.raises(FileNotFoundError, match=f"{name} is missing"):
        Tagger(model=model)


@pytest.mark.parametrize("name", WEIGHTS)
def test_every_weight_has_its_shape_checked(model, name):
    (model / "model_baseline" / name).write_bytes(saved(WEIGHTS[name][None]))
    with pytest.raises(ValueError, match=f"{name}: expected the shape"):
        Tagger(model=model)


DAMAGED = [
    ("crfw", saved(WEIGHTS["crfw"])[:-1], "truncated"),
    ("crfw", b"Not found", "not a valid Paddle tensor file"),
    ("crfw", b"<html>Not found</html>", "a web page"),
    ("crfw", saved(WEIGHTS["crfw"][2:]), r"expected the shape \[7, 5\], got \[5, 5\]"),
    ("fc_2.w_0", saved(WEIGHTS["fc_2.w_0"].T), r"expected the shape \[8, 21\], got \[21, 8\]"),
    ("word_emb", saved(WEIGHTS["word_emb"][:, :0]), r"shape \[any, any\], got \[9, 0\]"),
    ("word_emb", saved(WEIGHTS["word_emb"].astype(np.int32)), "expected float32, got int32"),
    ("word_emb", saved(WEIGHTS["word_emb"] * np.float32("nan")), "expected finite weights"),
    ("word.dic", b"0\ta\n", "OOV, for unknown characters, is missing"),
    ("word.dic", b"0\ta\n9\tOOV\n", "line 2: expected an id below 9"),
    ("word.dic", b"a\t0\n", "line 1: expected an id"),
    ("word.dic", "0\t火\n".encode("gbk"), "expected UTF-8"),
    ("word.dic", b"0\ta\t12\n", "line 1: expected an id below 9, a tab and a text"),
    ("tag.dic", b"0\tn-B\n0\tv-B\n", "an id with two"),
    ("tag.dic", b"0\tn-B\n1\tn-I\n", "expected the model's 5 tags, got 2"),
]


@pytest.mark.parametrize(("name", "data", "cause"), DAMAGED, ids=[row[2] for row in DAMAGED])
def test_a_damaged_file(model, name, data, cause):
    next(model.rglob(name)).write_bytes(data)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        Tagger(model=model)


def test_dictionaries_saved_on_windows(model):
    sentences = random_sentences(20)
    expected = Tagger(model=model).words(sentences)
    for path in model.glob("*.dic"):
        path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert Tagger(model=model).words(sentences) == expected


def test_dictionaries_with_trailing_spaces_and_another_letter_case(model):
    sentences = random_sentences(20)
    expected = Tagger(model=model).words(sentences)
    for path in model.glob("*.dic"):
        text = path.read_text("utf-8").replace("-B", "-b")
        path.write_text(text.replace("\n", " \t \n \n"), "utf-8")
    assert Tagger(model=model).words(sentences) == expected


def test_a_word_starts_at_s_and_ends_at_e(model):
    names = ["n-B", "n-I", "n-E", "v-S", "a-S"]
    (model / "tag.dic").write_text("".join(f"{i}\t{name}\n" for i, name in enumerate(names)))
    tagger = Tagger(model=model)
    sentences = ["".join(sentence.split()) for sentence in random_sentences(60)]
    for words, tags in zip(tagger.words(sentences), tagger.tags(sentences), strict=True):
        ends = "".join(tag[-1] for tag in tags)
        wanted = re.findall("S|B?I*E|BI*|I+", ends)
        assert [len(word.text) for word in words] == list(map(len, wanted))


def test_tags_that_mark_no_word_are_refused(model):
    (model / "tag.dic").write_text("".join(f"{i}\tB-{i}\n" for i in range(5)))
    with pytest.raises(ValueError, match="expected tags such as n-B"):
        Tagger(model=model).words(["山水"])


def test_marks_are_looked_up_as_their_twins_and_kept_in_the_words():
    marks, twins = "ＡＢ１２，、。…—“”「」【】？", 'AB12,,..-""""[]?'  # noqa: RUF001
    sentence, twin = ("好".join(each) for each in (marks, twins))
    assert Tagger().tags([sentence]) == Tagger(normalize=False).tags([twin])
    assert "".join(word.text for word in Tagger().words([sentence])[0]) == sentence


@pytest.mark.parametrize("space", [" ", "\t", "\u3000", "\xa0", " \r\n "])
def test_whitespace_is_a_word_of_its_own(space):
    (words,) = Tagger().words([space.join(["我", "爱", "北京"])])
    assert [word.text for word in words] == ["我", space, "爱", space, "北京"]
    assert words[1].tag == words[3].tag == "w"


@pytest.mark.parametrize(
    "cluster",
    [
        "\U0001f926\u200d\u2642\ufe0f",
        "\U0001f44d\U0001f3fd",
        "\U0001f1e8\U0001f1f3",
        "e\u0301",
        "\u1112\u1161\u11ab",
        " \u0301",
    ],
)
def test_no_word_ends_inside_a_grapheme_cluster(cluster):
    sentences = [f"终于下班了{cluster * count}回家吃饭" for count in (1, 2, 5)]
    for words in Tagger().words(sentences):
        assert all(set(word.text.replace(cluster, "")).isdisjoint(cluster) for word in words)


def test_a_cluster_does_not_reach_into_the_next_sentence():
    sentences = ["好\U0001f1e8", "\U0001f1f3\U0001f1e8好", "\u0301好"]
    tagger = Tagger()
    assert tagger.words(sentences) == [tagger.words([each])[0] for each in sentences]


def test_real_sentences_are_split_as_the_treebank_has_them(test_data):
    def spans(words):
        return set(pairwise(np.cumsum([0, *map(len, words)])))

    sentences = (test_data / "lac/sentences.txt").read_text("utf-8").splitlines()
    gold = [line.split() for line in (test_data / "lac/gold.txt").read_text("utf-8").splitlines()]
    tagged = Tagger().words(sentences)
    ours = [[word.text for word in words] for words in tagged]
    right = sum(len(spans(a) & spans(b)) for a, b in zip(ours, gold, strict=True))
    f1 = 2 * right / sum(map(len, ours + gold))
    print(f"word F1 {f1:.4f}")
    assert f1 >= 0.74
    marks = [word.tag for words in tagged for word in words for c in word.text if c in "，。"]
    assert marks == ["w"] * 1238


def test_without_jieba_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    with pytest.raises(ModuleNotFoundError, match=r"raggedrnn\[lac\]"):
        Tagger()


def test_jieba_is_not_imported():
    code = "import sys, raggedrnn.lac; raggedrnn.lac.Tagger(); print('jieba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


def test_the_result_that_users_of_jieba_published(isa):
    assert Tagger(isa=isa).words(["我来到北京清华大学"]) == [
        [Word("我", "r"), Word("来到", "v"), Word("北京清华大学", "ORG")]
    ]


@pytest.mark.parametrize(
    ("low", "share"), [("f32", 0.9999), ("int16", 0.9998), ("bf16", 0.998), ("int8", 0.994)]
)
def test_real_sentences_get_the_tags_of_the_float64_model(test_data, isa, low, share):
    sentences = (test_data / "lac/sentences.txt").read_text("utf-8").splitlines()
    expected = (test_data / "lac/tags.txt").read_text("utf-8").split()
    tags = [tag for row in Tagger(low, isa=isa, normalize=False).tags(sentences) for tag in row]
    assert np.mean([a == b for a, b in zip(tags, expected, strict=True)]) >= share
