"""How far measures agree, and the classes that follow."""
