"""BM25 in every script. test_contract.py holds its lists against the reference too."""

import math
from collections import Counter

import numpy as np
import pytest

import rankwise as rw
from rankwise.systems import bm25
from rankwise.systems.analyzer import Analyzer


def ranked(texts, query, **options):
    run = rw.search(texts, queries=[query], bm25=True, **options).run.get("0", {})
    assert len(set(run.values())) == len(run), "a tie"
    return [texts[int(row)] for row in sorted(run, key=run.get, reverse=True)]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("C", "written in C"),
        ("r", "R, for statistics"),
        ("7", "Windows 7"),
        ("user name", "call getUserName()"),
        ("server", "HTTPServer"),
        ("getUserName", "get_user_name"),
        ("cafe", "un café"),
        ("café", "CAFE\u0301"),
        ("file", "ﬁle"),
        ("istanbul", "İstanbul'da"),
        ("ışık", "IŞIK"),
        ("strasse", "Straße"),
        ("lodz", "Łódź"),
        ("hyphen", "hy\u00adphen"),
        ("java", "Java™"),
        ("gpu", "用ＧＰＵ训练"),
        ("किताब", "यह किताब है"),
        ("தமிழ்", "தமிழ் மொழி"),
        ("বাংলা", "বাংলা ভাষা"),
        ("محمد", "مُحَمَّد"),
        ("123", "١٢٣"),
        ("北京", "我住在北京市"),
        ("猫", "我的猫很小"),
        ("タワー", "東京ﾀﾜｰへ行く"),
        ("ไทย", "ฉันพูดภาษาไทยได้"),
        ("책", "책을 읽다"),
    ],
)
def test_a_word_matches_in_any_script_and_form(query, text):
    assert ranked([text, "nothing else", "कातिब 上海"], query) == [text]


@pytest.mark.parametrize("forms", [("café", "cafe"), ("getUserName", "get user name"), ("C++", "C")])
def test_the_form_as_written_counts_for_more(forms):
    for query, other in (forms, forms[::-1]):
        assert ranked([other, query, "nothing else"], query) == [query, other]


@pytest.mark.parametrize("seed", range(5))
def test_scores_and_bytes_follow_the_definition_across_blocks(seed, monkeypatch):
    monkeypatch.setattr(bm25, "_CHARACTERS_PER_BLOCK", 40)
    random = np.random.default_rng(seed)
    vocabulary = ["café", "cafe", "cafés", "the", "userName", "user", "北京市", "京", "?", "x"]
    texts = [" ".join(random.choice(vocabulary, random.integers(0, 6))) for _ in range(30)]
    analyzer = Analyzer("english")
    words = [[terms for word in analyzer.words(text) if (terms := analyzer.terms(word))] for text in texts]
    counts = [sum((Counter(dict(terms)) for terms in text), Counter()) for text in words]
    mean_length = np.mean([len(text) for text in words])
    query = "café user 北京 café"
    expected = Counter()
    for term, weight in (pair for word in analyzer.words(query) for pair in analyzer.terms(word)):
        holders = [row for row, count in enumerate(counts) if term in count]
        idf = math.log(1 + (30 - len(holders) + 0.5) / (len(holders) + 0.5))
        for row in holders:
            saturation = 1.2 * (0.25 + 0.75 * len(words[row]) / mean_length)
            expected[str(row)] += weight * idf * counts[row][term] / (counts[row][term] + saturation)
    assert rw.search(texts, queries=[query], bm25=True, k=30).run["0"] == pytest.approx(expected, rel=1e-5)
    system, _ = bm25.index_bm25(texts, [query], None, "english")
    assert system.candidate.cost.bytes == math.ceil(8 * sum(map(len, counts)) / 30)


def test_queries_without_words_find_nothing():
    assert ranked(["red apples", "green pears"], "the ?") == []


@pytest.mark.parametrize(("language", "least"), [("hi", 0.94), ("zh", 0.95), ("tr", 0.89)])
def test_xquad_needs_no_option(language, least, reference_data):
    folder = reference_data / "xquad" / language
    asked = {"queries": folder / "queries.jsonl", "qrels": folder.parent / "qrels.txt"}
    assert rw.evaluate(folder / "docs.jsonl", bm25=True, **asked).metrics["ndcg@10"].mean[0] >= least
