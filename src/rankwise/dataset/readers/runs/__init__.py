"""Readers of runs and judgments."""
