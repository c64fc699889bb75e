"""Readers of arrays: NumPy, HDF5, IDX, .fvecs and sparse matrices."""
