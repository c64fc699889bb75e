"""The engines that have forms, by the name of their step."""

from rankwise.engines.faiss_forms import FaissForms
from rankwise.engines.forms import Forms
from rankwise.engines.pgvector_forms import PgvectorForms
from rankwise.engines.qdrant_forms import QdrantForms

FORMS: dict[str, Forms] = {"faiss": FaissForms(), "qdrant": QdrantForms(), "pgvector": PgvectorForms()}
