"""Readers of texts: a corpus to embed or index, and texts that are given beside vectors."""
