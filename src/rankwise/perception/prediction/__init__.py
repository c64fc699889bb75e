"""How well objective scores predict opinion."""
