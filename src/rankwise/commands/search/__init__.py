"""`search`: the results themselves, as a TREC run."""
