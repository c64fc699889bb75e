"""Exact search: vectors under a measure."""
