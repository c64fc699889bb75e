"""Readers of image files and folders."""
