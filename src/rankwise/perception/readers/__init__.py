"""Readers of ratings and of tables of objective scores."""
