"""Result lists, the loop that reduces them, compiled kernels, and where work runs."""
