"""Grades all systems of an experiment against ground truth, and checks that it can decide."""
