"""No spelling of an address gets its password into a message, a report or JSON."""

import traceback

import numpy as np
import pytest
from psycopg.conninfo import conninfo_to_dict

import rankwise as rw
from rankwise.addresses import Address, text_without_secrets, without_secrets
from rankwise.measures.steps import STEPS

# None of these is understood, so none is connected to.
NOT_UNDERSTOOD = [
    "host=db user=me password=hunter2",
    "host=db password = 'sesame hunter2' user=me",
    "Host=db;Username=me;Password=sesame hunter2;Database=shop",
    "Server=db;Uid=me;Pwd={sesame;hunter2}",
    "me:hunter2@db",
    "me:sesame hunter2@db:5432/shop#docs",
    "postgresql://me:sesame hunter2@db/shop",
    "postgresql:host=db password=hunter2",
    "postgresql:/me:hunter2@db/shop",
    "postgresql//me:hunter2@db/shop",
    "postgrse://me:hunter2@db/shop#docs",
    " postgresql://me:hunter2@db/shop",
    "jdbc:postgresql://db/shop?user=me&password=sesame&hunter2",
    "postgresql://me:hunter2",
    "postgresql://me:sesame@hunter2@db/shop",
    "postgresql://me:sesame/hunter2@db/shop",
    "postgresql://me:12/hunter2@db/shop",
    "postgresql://me:12#hunter2@db/shop#docs",
    "postgresql://me:sesame%zhunter2@db/shop",
    "postgresql://db/shop?password=sesame&hunter2",
    "postgresql://db/shop?password=sesame&hunter2=x#docs",
    "postgresql://db/shop password=hunter2",
    "postgresql://db:5432?password=hunter2@corp",
    "chroma:me:hunter2@db:8000",
    "chroma:http://db:8000?token=sesame&hunter2",
    "qdrant:db:6333?api_key=hunter2",
    "qdrant:http:/db:6333?api-key=hunter2",
    "https://db:6333?api_key=hunter2",
    "lancedb:s3://sesame:hunter2@bucket/docs",
    "faiss:me:hunter2@db",
]


@pytest.mark.parametrize("address", NOT_UNDERSTOOD)
def test_an_address_that_is_not_understood_is_never_echoed(address, cli, tmp_path):
    np.save(data := tmp_path / "data.npy", np.eye(3))
    # A command line is slow to parse, so all ways are tried only where a space hides the password's end.
    commands = (
        ["audit", address],
        ["compress", address],
        ["compare", data, f"--queries={address}"],
        ["audit", "x", address],
        ["quality", address, address],
    )
    for command in commands if "sesame hunter2" in address else commands[:1]:
        outcome = cli(*command)
        assert outcome.code == 2 and "hunter2" not in outcome.err and "sesame" not in outcome.err, command
    for call in (
        rw.audit,
        rw.compare,
        lambda given: rw.evaluate(runs=[given], qrels=given),
        lambda given: rw.quality(given, given),
    ):
        with pytest.raises(rw.InputError) as caught:
            call(address)
        shown = repr(caught.value) + "".join(traceback.format_exception(caught.value))
        assert "hunter2" not in shown and "sesame" not in shown


@pytest.mark.parametrize(
    ("address", "shown", "password", "table"),
    [
        ("u:p@host/db?application_name=me@corp", "u@host/db?application_name=me@corp", "p", None),
        ("u:p@host/db#my@table", "u@host/db#my@table", "p", "my@table"),
        ("u:p@host:5432#my@table", "u@host:5432#my@table", "p", "my@table"),
        ("host/db#my@table", "host/db#my@table", None, "my@table"),
        ("u:a%40b%2Fc@host/db#docs", "u@host/db#docs", "a@b/c", "docs"),
        ("u:a#b&c?d@host/db#docs", "u@host/db#docs", "a#b&c?d", "docs"),
        ("host/db?password=a%26b&sslmode=require#docs", "host/db?sslmode=require#docs", "a&b", "docs"),
        ("host/db?sslpassword=x&password=a#b#docs", "host/db#docs", "a#b", "docs"),
    ],
)
def test_psycopg_gets_the_host_and_the_password_that_were_meant(address, shown, password, table):
    parsed = Address.parse(f"postgresql+psycopg://{address}")
    given = conninfo_to_dict(f"postgresql:{parsed.url}")
    assert (given["host"], given.get("password"), parsed.key) == ("host", password, password)
    assert (parsed.shown, parsed.table) == (f"postgresql+psycopg://{shown}", table)


@pytest.mark.parametrize(
    "value",
    [
        *(f"minilm:cosine@{step}" for step in STEPS),
        "minilm:cosine@faiss('SQ8')",
        "ndcg@10",
        "faiss:/home/me@corp/docs.index",
        r"C:\Users\me@corp\docs.npy",
        "tcp://[::1]:8786",
        "postgresql:///audit#docs",
        '{"owner":"me@corp"}',
        "url = 'https://example.com/a?page=2'",
        "email = 'me@corp' AND token = 'x'",
    ],
)
def test_what_holds_no_secret_is_left_alone(value):
    assert without_secrets(value) == text_without_secrets(value) == value


def test_a_file_may_be_named_like_an_address(tmp_path):
    np.save(path := tmp_path / "at12:00@prod.npy", np.eye(3))
    assert rw.compare(str(path), k=1).settings["data"] == str(path)
