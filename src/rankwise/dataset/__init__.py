"""The items and the queries with their ids, texts and vectors, and the readers of their files."""
