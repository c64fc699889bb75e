"""Readers of tables, with all guessing of layouts and column roles."""
