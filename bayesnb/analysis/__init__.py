"""Answers that are built on a posterior: decisions, explanations, summaries and scores."""
