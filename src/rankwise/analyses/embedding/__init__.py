"""Texts or images as vectors in a file."""
