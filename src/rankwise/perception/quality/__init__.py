"""Objective scores of images against their references."""
