"""Reads and checks what the user gave, and hands a command its dataset, systems and ground truth."""
