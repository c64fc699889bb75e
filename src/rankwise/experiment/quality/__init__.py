"""Grades rankings against ground truth: metrics, curves, and which candidate to take."""
