"""Opinion scores from observers' raw ratings."""
