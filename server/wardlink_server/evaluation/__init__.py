"""Tests of fitted models, from what the sites may release."""
