"""Grading a demand letter by checking what it claims against the case."""
