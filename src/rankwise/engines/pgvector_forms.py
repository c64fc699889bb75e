"""pgvector's forms. Both are exact searches on rounded vectors, so they need no server."""

from dataclasses import replace

from rankwise.engines.forms import ExactForms, Offer, Setup
from rankwise.errors import unknown
from rankwise.measures.forms import Form
from rankwise.measures.measure import BoundStep, Measure, parse_measure
from rankwise.measures.steps import HALVES

_MOST_INDEXED_DIMENSIONS = {"halfvec": 4_000, "bit": 64_000}
_HEADER_BYTES = 8
_OPERATORS = {"cosine": ("<=>", "cosine"), "dot": ("<#>", "ip"), "l2": ("<->", "l2")}
_EF_SEARCH = 400, 1_000
"""The least that the code sets, so that the graph loses little beyond the form; and pgvector's limit."""


class PgvectorForms(ExactForms):
    title = "pgvector"
    steps = ("dims", "center")
    index_remark = "The HNSW index adds about 300 bytes a row and loses more."

    def version(self) -> str:
        """The release that the forms are tested against."""
        return "0.8"

    def keeps_originals(self, form: Form) -> bool:
        """The form is in an index, beside the table."""
        return True

    def original_bytes(self, dim: int, given: int) -> int:
        return _HEADER_BYTES + 4 * dim

    def offers(self, dim: int) -> list[Offer]:
        return [
            Offer(
                name,
                name,
                self.bytes(Form("pgvector", name), dim),
                keeps_signs=name == "bit",
                obstacle=f"pgvector indexes it up to {most:,} dimensions" if dim > most else "",
            )
            for name, most in _MOST_INDEXED_DIMENSIONS.items()
        ]

    def as_measure(self, measure: Measure) -> Measure:
        assert measure.form
        if measure.form.name == "halfvec":
            return replace(measure, steps=(*measure.steps, BoundStep(HALVES, {})), form=None)
        if measure.form.name != "bit":
            raise unknown("pgvector form", measure.form.name, _MOST_INDEXED_DIMENSIONS)
        signs = parse_measure("hamming@binary")
        return replace(signs, name=measure.name, steps=(*measure.steps, *signs.steps))

    def bytes(self, form: Form, dim: int) -> int:
        return _HEADER_BYTES + (2 * dim if form.name == "halfvec" else -(-dim // 8))

    def code(self, setup: Setup) -> str:
        (exact, kind), dim, is_bit = _OPERATORS[setup.metric], setup.stored_dim, setup.form.name == "bit"
        operator, operators = ("<~>", "bit_hamming_ops") if is_bit else (exact, f"halfvec_{kind}_ops")

        def stored(vector: str) -> str:
            steps = {
                "": vector,
                "dims": f"subvector({vector}, 1, {dim})",
                "center": f"{vector} - items_mean()",
            }
            stepped = steps[setup.step]
            return f"binary_quantize({stepped})::bit({dim})" if is_bit else f"{stepped}::halfvec({dim})"

        lines = ["-- For a table items, with the columns id and embedding."]
        if setup.step == "center":
            lines += [
                "DO $$ BEGIN EXECUTE format(  -- Saves today's mean, which queries need too.",
                "  'CREATE FUNCTION items_mean() RETURNS vector IMMUTABLE RETURN %L::vector',",
                "  (SELECT avg(embedding) FROM items)); END $$;",
            ]
        wanted, (least, most) = setup.shortlist or setup.k, _EF_SEARCH
        lines += [
            "CREATE INDEX ON items USING hnsw",
            f"  (({stored('embedding')}) {operators});",
            f"SET hnsw.ef_search = {min(max(least, 4 * wanted), most)};  -- In each session.",
            *(["SET hnsw.iterative_scan = strict_order;"] if wanted > most else []),
            "",
            "-- $1 is the query's vector.",
        ]
        nearest = [f"ORDER BY {stored('embedding')}", f"  {operator} {stored('$1::vector')}"]
        if not setup.shortlist:
            return "\n".join([*lines, "SELECT id FROM items", *nearest, f"LIMIT {setup.k};\n"])
        shortlist = ["SELECT id, embedding FROM items", *nearest, f"LIMIT {setup.shortlist}"]
        rescored = f") AS shortlist ORDER BY embedding {exact} $1::vector LIMIT {setup.k};\n"
        return "\n".join([*lines, "SELECT id FROM (", *(f"  {line}" for line in shortlist), rescored])
