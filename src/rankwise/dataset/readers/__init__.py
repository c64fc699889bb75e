"""Reads what users keep in files and data frames."""
