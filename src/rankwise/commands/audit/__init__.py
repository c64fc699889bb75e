"""Holds a store's index against exact search, and finds the settings that reach a recall."""
