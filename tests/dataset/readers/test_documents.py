"""Folders of documents, and the offsets into any text."""

import json
import sys

import docx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from PIL import Image

import rankwise as rw
from rankwise.dataset.readers.texts.corpora import read_corpus
from rankwise.dataset.readers.texts.extraction import searchable
from rankwise.errors import InputError


def write_pdf(path, lines):
    figure = Figure()
    for row, line in enumerate(lines):
        figure.text(0.1, 0.9 - 0.035 * row, line)
    figure.savefig(path)


def texts_by_id(folder):
    corpus = read_corpus(folder)
    return dict(zip(corpus.ids.texts(), corpus.texts, strict=True))


def test_pdf(tmp_path):
    write_pdf(
        tmp_path / "a.PDF", ["A well-known search needs infor-", "mation that is well-", "known to all"]
    )
    words = "A well-known search needs information that is well-known to all"
    assert " ".join(texts_by_id(tmp_path)["a.PDF"].split()) == words


def test_pdf_text_is_as_typed():
    assert searchable("ﬁrst oﬃce\r\nnon\ufffeEU co\xad\r\nop in\x02to") == "first office\nnon-EU coop into"


def test_word_in_document_order(tmp_path):
    document = docx.Document()
    document.add_heading("Terms")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Prices"
    table.cell(1, 0).text = "Tea"
    table.cell(1, 1).text = "3"
    paragraph = document.add_paragraph("Two ")
    run = paragraph.add_run("years")._r
    insertion = docx.oxml.OxmlElement("w:ins")
    run.addprevious(insertion)
    insertion.append(run)
    document.save(tmp_path / "a.docx")
    assert texts_by_id(tmp_path) == {"a.docx": "Terms\n\nPrices\nTea\t3\n\nTwo years"}


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_words_notes_follow_the_text(tmp_path, kind):
    document = docx.Document()
    document.add_paragraph("Tea is free.")
    notes = (
        f"<w:{kind}s {docx.oxml.ns.nsdecls('w')}>"
        f'<w:{kind} w:type="separator" w:id="-1"><w:p><w:r><w:separator/></w:r></w:p></w:{kind}>'
        f'<w:{kind} w:id="1"><w:p><w:r><w:t>Not on Sundays.</w:t></w:r></w:p></w:{kind}></w:{kind}s>'
    )
    part = docx.opc.part.Part(
        docx.opc.packuri.PackURI(f"/word/{kind}s.xml"),
        getattr(docx.opc.constants.CONTENT_TYPE, f"WML_{kind.upper()}S"),
        notes.encode(),
    )
    document.part.relate_to(part, getattr(docx.opc.constants.RELATIONSHIP_TYPE, f"{kind.upper()}S"))
    document.save(tmp_path / "a.docx")
    assert texts_by_id(tmp_path) == {"a.docx": "Tea is free.\n\nNot on Sundays."}


@pytest.mark.parametrize(
    "options",
    [{"bm25": True}, {"bm25": True, "chunk": 50}, {"model": lambda texts: np.ones((len(texts), 2))}],
)
def test_an_empty_text_never_stands_in_for_a_query(options):
    texts = {"scan": "", "a": "red apples", "blank": " \n", "b": "red pears", "c": "green pears"}
    assert list(rw.search(texts, **options).run) == ["a", "b", "c"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-2"])
def test_html(saved_as, encoding):
    page = (
        f"<meta charset={encoding}><title>Łódź</title><style>p{{}}</style><script>x()</script><nav>Home</nav>"
        "<!-- no --><p>One <b>w</b>ord\r\n &amp; more<p hidden>no</p><ul><li>a<li>b</ul>"
        "<table><tr><td>c<td>d</table><pre>e\n  f</pre>" + "<div>" * 3000 + "g"
    )
    path = saved_as("a.html", page.encode(encoding))
    assert texts_by_id(path.parent) == {"a.html": "Łódź\n\nOne word & more\n\na\nb\n\nc\td\n\ne\n  f\n\ng"}


def test_files_without_text_stay_and_others_are_named(tmp_path, saved_as):
    Image.new("L", (9, 9)).save(tmp_path / "scan.pdf")
    key = f"<{'ab' * 32}>"
    lock = f"trailer\n<< /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >>".encode()
    saved_as("locked.pdf", (tmp_path / "scan.pdf").read_bytes().replace(b"trailer\n<<", lock))
    for name in ("cut.pdf", "cut.docx", "~$cut.docx", "old.doc", "talk.pptx", "page.html"):
        saved_as(name, "some words")
    (tmp_path / "page_files").mkdir()
    for name in ["frame.html", *(f"{n}.png" for n in range(9))]:
        saved_as(f"page_files/{name}", "x")
    rw.compare(np.random.default_rng(0).normal(size=(5, 3)), k=2).to_html(tmp_path / "report.html")
    corpus = read_corpus(tmp_path)
    assert corpus.ids.texts() == ["cut.docx", "cut.pdf", "locked.pdf", "page.html", "scan.pdf"]
    assert corpus.texts == ["", "", "", "some words", ""]
    notes = {note.code: note.message for note in corpus.notes}
    assert "scan.pdf" in notes.pop("empty_texts")
    assert "cut.pdf (damaged) and locked.pdf (needs a password)" in notes.pop("unreadable_documents")
    assert "old.doc and talk.pptx" in notes.pop("unread_files")
    assert not notes


def test_a_folder_of_scans_is_refused(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "scan.pdf")
    with pytest.raises(InputError, match="OCR"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(("name", "module"), [("a.pdf", "pypdfium2"), ("a.docx", "docx")])
def test_a_missing_extra_is_named(saved_as, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"rankwise\[documents\]"):
        read_corpus(saved_as(name, "x").parent)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_offsets_into_files_are_pythons(saved_as, encoding):
    path = saved_as("a.md", "\r\n \tone\r\ntwo\ufeff end\n".encode(encoding))
    corpus = read_corpus(path.parent)
    assert corpus.n_stripped[0] + corpus.texts[0].index("end") == path.read_text("utf-8").index("end")


def test_offsets_into_tables_count_stripped_space(tmp_path, saved_as):
    texts = ["  one, two", "three four", "\tfive six"]
    frame = pd.DataFrame({"id": list("abc"), "title": "", "text": texts})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for source in (
        *(texts, np.array(texts), dict(zip("abc", texts, strict=True)), frame, pa.table(frame)),
        *(tmp_path / "a.parquet", tmp_path / "a.xlsx"),
        saved_as("a.csv", frame.to_csv(index=False)),
        saved_as("a.tsv", frame.to_csv(index=False, sep="\t")),
        saved_as("a.txt", "\n".join(texts)),
        saved_as("a.jsonl", frame.to_json(orient="records", lines=True)),
        saved_as("a.json", json.dumps(texts)),
    ):
        assert read_corpus(source).n_stripped.tolist() == [2, 0, 1], source
    assert read_corpus(saved_as("spaced.csv", "id, text\na, one two\n")).n_stripped.tolist() == [0]
