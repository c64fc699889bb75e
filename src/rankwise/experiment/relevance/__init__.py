"""Relevance judgments, and the retrieval metrics that grade a result list by them."""
