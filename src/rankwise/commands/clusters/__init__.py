"""What a clustering is worth to someone who has to label the items."""
