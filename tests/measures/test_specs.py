import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise import InputError
from rankwise.measures.measure import parse_measure


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (" Euclidean ", "l2"),
        ("ip()", "dot"),
        ("gaussian", "gaussian"),
        ("gaussian( 10.0 )", "gaussian(sigma=10)"),
        ("poly(offset=-0.5)", "poly(degree=3,offset=-0.5)"),
        ("minkowski(p=inf)", "minkowski(p=inf)"),
        ("cosine @ dims(n=128) @ INT8", "cosine@dims(128)@int8"),
        ("hamming@binary@rescore(40, by=cosine)", "hamming@binary@rescore(40)"),
        ("hamming@binary@rescore(40, by='euclidean@unit')", "hamming@binary@rescore(40,by=l2@unit)"),
        ("hausdorff(align=rigid)", 'hausdorff(align="rigid")'),
        ("learned(path=out/m.npz)", 'learned(path="out/m.npz")'),
        (r"learned(path='C:\Users\new.npz')", r'learned(path="C:\Users\new.npz")'),
    ],
)
def test_canonical_names(spec, name):
    assert parse_measure(spec).name == name == parse_measure(name).name


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cosin", "'cosine'"),
        ("gaussian(sigm=1)", "'sigma'"),
        ("gaussian(sigma=0)", "above 0"),
        ("gaussian(sigma=1e999)", "finite"),
        ("gaussian(1, sigma=2)", "twice"),
        ("gaussian(sigma=2*3)", "finite number"),
        ("poly(degree=0)", "above 0"),
        ("l2(p=3)", "takes no parameters"),
        ("l2@int4", "'int8'"),
        ("l2@dims", "needs its n"),
        ("l2@rescore(5)@unit", "last step"),
        ("l2, l1", "Cannot read"),
        ("", "Cannot read"),
        ("__import__('os').getcwd()", "Cannot read"),
        ("l2" + "@unit" * 1000, "past the limit"),
        ("(" * 900 + "l2" + ")" * 900, "Cannot read"),
    ],
)
def test_bad_specs(spec, message):
    with pytest.raises(InputError, match=message):
        parse_measure(spec)


PIECES = [
    *"@(),=-\"'\\\0* ",
    "l2",
    "poly",
    "gaussian",
    "rescore",
    "dims",
    "by",
    "1",
    "1e400",
    "9" * 400,
    "None",
]


@settings(max_examples=500)
@given(
    st.sampled_from(["", "poly(", "l2@rescore(", "minkowski("]), st.lists(st.sampled_from(PIECES), max_size=6)
)
def test_any_text_gives_a_measure_that_reads_back_or_an_input_error(start, pieces):
    measure = None
    with contextlib.suppress(InputError):
        measure = parse_measure(start + "".join(pieces) + ")" * bool(start))
    assert measure is None or parse_measure(measure.name).name == measure.name
