"""`compare` and `evaluate`: where agreement, quality and theory meet."""
