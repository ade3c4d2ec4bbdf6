"""`LAC`, on a small model of our own and on Baidu's."""

import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise

import pytest

from lac_model import random_sentences, reference_tags, write_baidu_models
from raggedrnn._cli import main
from raggedrnn.lac import LAC
from repository import FIXTURES

SENTENCES = random_sentences(300)
every_mode = pytest.mark.parametrize("mode", ["seg", "lac", "rank"])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return write_baidu_models(tmp_path_factory.mktemp("models"))


def test_words_begin_at_their_tags_and_take_that_of_their_last_character(models):
    lac = LAC(models / "lac_model")
    for sentence in (each for each in SENTENCES if "山水" not in each):
        tags = reference_tags(sentence.replace("火", "a"))
        bounds = [*(i for i, tag in enumerate(tags) if i == 0 or tag.endswith("B")), len(tags)]
        words = [sentence[i:j] for i, j in pairwise(bounds)]
        assert lac.run(sentence) == [words, [tags[j - 1][:-2] for j in bounds[1:]]]


def test_a_token_of_the_first_cut_is_never_split(models):
    texts = [each + "山水" + each[::-1] for each in SENTENCES if not {"水", "火"} & set(each)]
    assert all(any("山水" in word for word in words) for words, _ in LAC(models).run(texts))


@pytest.mark.parametrize(
    ("mode", "empty"), [("seg", []), ("lac", [[], []]), ("rank", [[], [], []])]
)
def test_shapes_batches_threads_and_pickles(models, mode, empty, precision):
    lac = LAC(models, mode, precision=precision)
    assert (lac.run(""), lac.run(["", ""]), lac.run([])) == (empty, [empty, empty], [])
    lac.add_word("山a/X")
    texts = ["", "", *SENTENCES]
    results = lac.run(texts)
    assert texts == ["", "", *SENTENCES]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lac.run, texts)) == results
    assert pickle.loads(pickle.dumps(lac)).run(tuple(texts)) == results


def test_a_stored_pickle_still_opens(models):
    lac = LAC(models, "rank")
    lac.add_word("山a/X")
    stored = pickle.loads((FIXTURES / "lac-v2.pickle").read_bytes())
    assert stored.run(SENTENCES[:20]) == lac.run(SENTENCES[:20])


def test_dictionary_syntax_and_overlaps(models):
    def run(text, *lines, sep=None):
        lac = LAC(models)
        for line in lines:
            lac.add_word(line, sep)
        return lac.run(text)

    assert run("1234", "12/A 34/B") == [["12", "34"], ["A", "B"]]
    assert run("1/2", "1/2/A", "1/2/B") == [["1/2"], ["B"]]
    assert run("1 23", "1 2/A,3/B", sep=",") == [["1 2", "3"], ["A", "B"]]
    assert run("1234", "123/A", "23/B", "34/C") == [["12", "34"], ["A", "C"]]
    assert run("123", "1/A", "123/B") == [["123"], ["B"]]
    assert run("山水a", "山 水 a")[0] == ["山", "水", "a"]
    assert run("山水a", "山", "", " ") == run("山水a")


def test_dictionary_files_as_users_save_them(models, tmp_path):
    lac, path = LAC(models), tmp_path / "words.txt"
    lac.add_word("山水火/GONE")
    for sep, text in [
        (None, "山/A 水/B\n火/C"),
        (None, "\ufeff山/A 水/B  \r\n\r\n火/C \r\n"),
        (",", "\n山/A,水/B \r火/C"),
    ]:
        path.write_bytes(text.encode())
        lac.load_customization(path, sep)
        assert lac.run("山水火") == [["山", "水", "火"], ["A", "B", "C"]]
    for encoding in ("gbk", "utf-16", "utf-16-le"):
        path.write_text("乔/A 中/B\n", encoding)
        with pytest.raises(ValueError, match=r"words\.txt: expected UTF-8"):
            lac.load_customization(path)
    assert lac.run("火") == [["火"], ["C"]]


@pytest.mark.parametrize("line", ["山水 100 X", "山水\tX", "山水,X", "山水\N{FULLWIDTH SOLIDUS}X"])
def test_a_dictionary_in_another_syntax_gets_a_warning(models, tmp_path, line):
    (path := tmp_path / "words.txt").write_text(line, "utf-8")
    with pytest.warns(UserWarning, match="is read as one phrase"):
        LAC(models).load_customization(path)


def test_joined_dictionaries_keep_their_first_lines(models, tmp_path):
    (path := tmp_path / "words.txt").write_text("\ufeff水山/Y\n\ufeff山山/X\n", "utf-8")
    (lac := LAC(models)).load_customization(path)
    assert lac.run("山山") == [["山山"], ["X"]]


def test_twins_may_end_in_spaces_but_need_their_tabs(models, tmp_path):
    path = (copy := write_baidu_models(tmp_path)) / "lac_model/conf/q2b.dic"
    text = path.read_text("utf-8")
    path.write_text(text.replace("\n", "  \n") + "  ", "utf-8")
    assert LAC(copy).run(SENTENCES) == LAC(models).run(SENTENCES)
    path.write_text(text.replace("\t", "    "), "utf-8")
    with pytest.warns(UserWarning, match="q2b.dic: expected a text, a tab and its twin"):
        LAC(copy)


def test_refusals(models, tmp_path):
    with pytest.raises(NotImplementedError, match="only runs trained models"):
        LAC(models).train(model_save_dir="a", train_data="b")
    with pytest.raises(ValueError, match="CPUs only"):
        LAC(models, use_cuda=True)
    with pytest.raises(ValueError, match="mode: expected 'seg'"):
        LAC(models, "tag")
    with pytest.raises(FileNotFoundError, match="conf/ and model/"):
        LAC(tmp_path)
    with pytest.raises(TypeError, match=r"texts\[1\]: expected str"):
        LAC(models).run(["a", None])


@every_mode
def test_memory_grows_no_faster_than_the_text(models, mode):
    def peak(texts):
        tracemalloc.start()
        lac.run(texts)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    lac, text = LAC(models, mode), "".join(SENTENCES)
    assert peak(SENTENCES * 30) <= 11 * peak(SENTENCES * 3)
    assert peak(text * 30) <= 11 * peak(text * 3)


def test_the_command(models, tmp_path, capfd):
    (text := tmp_path / "in.txt").write_text("山水\n\n", "utf-8")
    (words := tmp_path / "words.txt").write_text("山/A 水/B", "utf-8")

    def output(*flags):
        assert (
            main(["tag", str(text), "--model", str(models), "--dictionary", str(words), *flags])
            == 0
        )
        return capfd.readouterr()[0]

    (rank,) = LAC(models, "rank").run("山水")[2]
    assert output() == "山/A 水/B\n\n"
    assert output("--mode", "seg") == "山 水\n\n"
    assert output("--mode", "rank") == f"山/A/{rank} 水/B/{rank}\n\n"
    first = json.loads(output("--mode", "rank", "--json").splitlines()[0])["words"][0]
    assert first == {"text": "山", "tag": "A", "rank": rank}


def lines_of(test_data, name):
    return (test_data / "lac" / name).read_text("utf-8").splitlines()


@every_mode
def test_baidus_models_give_its_results(test_data, isa, mode):
    records = list(map(json.loads, lines_of(test_data, "baidu.jsonl")))
    keys = ["words", "tags", "ranks"][: 2 + (mode == "rank")]
    wanted = [r["seg"] if mode == "seg" else [r[key] for key in keys] for r in records]
    results = LAC(mode=mode, isa=isa).run(lines_of(test_data, "sentences.txt"))
    same = sum(ours == theirs for ours, theirs in zip(results, wanted, strict=True))
    print(f"{same} of {len(wanted)}")
    assert same >= 499


def test_baidus_other_examples(test_data):
    def pairs(text):
        return "|".join(map("/".join, zip(*lac.run(text), strict=True)))

    lac = LAC()
    assert (
        pairs("iPhone 15 發布了，很好。") == "iPhone/nz| /w|15/m| /w|發布/v|了/xc|，/w|很好/a|。/w"
    )
    for line in ("春天/SEASON", "花/n 开/v", "秋天的风", "落 阳"):
        lac.add_word(line)
    assert pairs("春天的花开秋天的风以及冬天的落阳") == (
        "春天/SEASON|的/u|花/n|开/v|秋天的风/n|以及/c|冬天/TIME|的/u|落/vn|阳/vn"
    )


@pytest.mark.parametrize("mode", ["seg", "lac"])
def test_low_precisions_keep_the_word_f1(test_data, isa, mode):
    def spans(sentences):
        ends = [accumulate(len(word.replace(" ", "")) for word in words) for words in sentences]
        return {(n, *s) for n, each in enumerate(ends) for s in pairwise([0, *each]) if s[0] < s[1]}

    def f1(precision):
        results = LAC(mode=mode, precision=precision, isa=isa).run(
            lines_of(test_data, "sentences.txt")
        )
        found = spans(results if mode == "seg" else [words for words, _ in results])
        return 2 * len(found & gold) / (len(found) + len(gold))

    gold = spans(map(str.split, lines_of(test_data, "gold.txt")))
    scores = list(map(f1, ("f32", "bf16", "int8", "int16")))
    print(f"F1 {scores}")
    assert scores[0] > 0.7
    assert scores[1:] == pytest.approx([scores[0]] * 3, abs=0.003)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_add_word_takes_bytes_as_baidus_does(models, encoding):
    of_bytes, of_text = LAC(models), LAC(models)
    of_bytes.add_word("山a/X，水/Y".encode(encoding), "，".encode(encoding))
    of_text.add_word("山a/X，水/Y", "，")
    assert of_bytes.run("山a水") == of_text.run("山a水") == [["山a", "水"], ["X", "Y"]]
    with pytest.raises(ValueError, match="UTF-8 or GBK"):
        of_bytes.add_word(b"\xff\xff")
