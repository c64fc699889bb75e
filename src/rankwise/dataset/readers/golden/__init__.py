"""The parts of a golden set's table: its columns, its cells and its rows."""
