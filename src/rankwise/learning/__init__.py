"""Kept for pickles: a released `LMNN` names `rankwise.learning.lmnn` as its module."""
