"""Draws views in the terminal, as HTML and as figures."""
