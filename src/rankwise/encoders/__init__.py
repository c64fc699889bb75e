"""Turns texts and images into vectors, and scores pairs of texts."""
