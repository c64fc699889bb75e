"""Judging by sample: which results to have graded, and what their grades show."""
