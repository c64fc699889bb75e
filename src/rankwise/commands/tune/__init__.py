"""`tune`: which index to build, for the collection that the user will have."""
