"""Every guess at how a table is laid out: its separator, its header, and which column holds what."""
