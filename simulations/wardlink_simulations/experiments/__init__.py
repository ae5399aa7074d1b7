"""Repeated comparisons of ways to train."""
