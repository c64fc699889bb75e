"""The page on which observers grade images."""
