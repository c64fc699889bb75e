"""Everything that gives result lists: exact search, indexes, BM25, runs, and what builds on them."""
