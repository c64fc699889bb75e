"""The analyses behind the commands on similarity measures and labelled data."""
