"""Readers of the formats that hold arrays and not tables, dense or sparse."""
