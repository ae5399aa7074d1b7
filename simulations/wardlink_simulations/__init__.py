"""Federations on one machine, and generated cohorts to run them on."""
