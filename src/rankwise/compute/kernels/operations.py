"""What is summed over the coordinates of a pair. Cached kernels hold these numbers, so none may change."""

DOT, SQUARED, ABSOLUTE, LARGEST, SMALLER, DIFFERING, CHI2, CANBERRA, ALL_THREE = range(9)
