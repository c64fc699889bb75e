"""Runs systems on a dataset, grades their lists, and decides what the evidence shows."""
