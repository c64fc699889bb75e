"""pgvector's forms. Both are exact searches on rounded vectors, so they need no server."""

from dataclasses import replace
from math import ceil
from textwrap import indent

from rankwise.engines.forms import ExactForms, Quantizer, Setup
from rankwise.errors import unknown
from rankwise.measures.forms import Form
from rankwise.measures.measure import BoundStep, Measure, parse_measure
from rankwise.measures.steps import HALVES

# pgvector's limits for an index. Up to them a row also fits in one page.
_MOST_DIMENSIONS = {"halfvec": 4_000, "bit": 64_000}
_OPERATORS = {"cosine": "<=>", "dot": "<#>", "l2": "<->"}
_VECTOR_HEADER_BYTES = 8
_PAGE_BYTES = 8_192
_PAGE_HEADER_BYTES = 24
_ROW_HEADER_BYTES = 24
_ID_BYTES = 8
_ROW_POINTER_BYTES = 4
_KEYS_A_PAGE = 366
"""Of a B-tree on integers, at its default fill."""

_SAVE_MEAN = """\
DO $$ BEGIN EXECUTE format(  -- Saves today's mean, which queries need too.
  'CREATE FUNCTION items_mean() RETURNS vector IMMUTABLE RETURN %L::vector',
  (SELECT avg(embedding) FROM items)); END $$;
"""
_KEEP_IN_STEP = """\
CREATE FUNCTION keep_item_code() RETURNS trigger LANGUAGE plpgsql
  SET search_path FROM CURRENT AS $$ BEGIN
  INSERT INTO item_codes VALUES (NEW.id, item_code(NEW.embedding::vector))
    ON CONFLICT (id) DO UPDATE SET code = EXCLUDED.code;
  RETURN NULL; END $$;
CREATE TRIGGER keep_item_code AFTER INSERT OR UPDATE OF embedding ON items
  FOR EACH ROW EXECUTE FUNCTION keep_item_code();
"""


class PgvectorForms(ExactForms):
    title = "pgvector"
    steps = ("dims", "center")
    index_remark = "An HNSW index on item_codes is faster, but adds about 300 bytes a row and loses more."

    def version(self) -> str:
        """The release that the forms are tested against."""
        return "0.8"

    def memory_bytes(self, n_items: int, vector_bytes: int) -> int:
        """The pages of the table that every search reads, if its ids take up to 8 bytes."""
        stored = vector_bytes - 3 * (vector_bytes <= 130)  # A short value keeps its length in 1 byte, not 4.
        row = _ROW_POINTER_BYTES + _ROW_HEADER_BYTES + _ID_BYTES + 8 * ceil(stored / 8)
        rows_a_page = (_PAGE_BYTES - _PAGE_HEADER_BYTES) // row
        return ceil(n_items / rows_a_page) * _PAGE_BYTES if rows_a_page else n_items * row

    def uncompressed_bytes(self, n_items: int, given: int) -> int:
        return self.memory_bytes(n_items, _VECTOR_HEADER_BYTES + given)

    def originals_bytes(self, setup: Setup, n_items: int, given: int) -> int:
        """The table `items`, as a `vector` column; and the new table's primary key."""
        return self.uncompressed_bytes(n_items, 4 * setup.dim) + ceil(n_items / _KEYS_A_PAGE) * _PAGE_BYTES

    def quantizers(self, dim: int) -> list[Quantizer]:
        return [
            Quantizer(
                name,
                name,
                self.bytes(Form("pgvector", name), dim),
                keeps_signs=name == "bit",
                obstacle=f"pgvector indexes it up to {most:,} dimensions" if dim > most else "",
            )
            for name, most in _MOST_DIMENSIONS.items()
        ]

    def as_measure(self, measure: Measure) -> Measure:
        assert measure.form
        if measure.form.name == "halfvec":
            return replace(measure, steps=(*measure.steps, BoundStep(HALVES, {})), form=None)
        if measure.form.name != "bit":
            raise unknown("pgvector form", measure.form.name, _MOST_DIMENSIONS)
        signs = parse_measure("hamming@binary")
        return replace(signs, name=measure.name, steps=(*measure.steps, *signs.steps))

    def bytes(self, form: Form, dim: int) -> int:
        return _VECTOR_HEADER_BYTES + (2 * dim if form.name == "halfvec" else -(-dim // 8))

    def code(self, setup: Setup) -> str:
        """A narrow table that is scanned whole. An HNSW index would be larger, and find less."""
        exact = _OPERATORS[setup.metric]
        dim = setup.stored_dim
        stepped = {"": "v", "dims": f"subvector(v, 1, {dim})", "center": "(v - items_mean())"}[setup.step]
        if setup.form.name == "bit":
            kind = f"bit({dim})"
            operator = "<~>"
            coded = f"binary_quantize({stepped})"
        else:
            kind = f"halfvec({dim})"
            operator = exact
            coded = stepped
        nearest = (
            "SELECT id FROM item_codes\n"
            f"ORDER BY code {operator} (SELECT item_code($1::vector)), id LIMIT {setup.shortlist or setup.k}"
        )
        if setup.shortlist:
            nearest = (
                f"SELECT id FROM items WHERE id = ANY (ARRAY(\n{indent(nearest, '  ')}\n"
                f")) ORDER BY embedding {exact} $1::vector, id LIMIT {setup.k}"
            )
        return f"""\
-- For a table items, with the primary key id and the column embedding.
-- Roles that use items need the same rights on item_codes.
BEGIN;
{_SAVE_MEAN if setup.step == "center" else ""}\
CREATE FUNCTION item_code(v vector) RETURNS {kind} IMMUTABLE PARALLEL SAFE
  RETURN {coded}::{kind};
CREATE TABLE item_codes AS
  SELECT id, NULL::{kind} AS code FROM items WITH NO DATA;
ALTER TABLE item_codes ALTER code SET STORAGE PLAIN;
{_KEEP_IN_STEP}\
INSERT INTO item_codes SELECT id, item_code(embedding::vector) FROM items;
ALTER TABLE item_codes ADD PRIMARY KEY (id), ADD FOREIGN KEY (id)
  REFERENCES items ON UPDATE CASCADE ON DELETE CASCADE;
ANALYZE item_codes;
COMMIT;

-- $1 is the query's vector.
{nearest};
"""
