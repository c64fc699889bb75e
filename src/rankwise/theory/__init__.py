"""What can be proved of measures, and small examples of what cannot."""
