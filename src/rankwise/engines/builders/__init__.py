"""The indexes that `tune` builds, in each engine."""
