"""The words by which the coordinator sorts the counts in a site's welcome."""

LEFT_OUT = "left out: "
"""Starts each step of the patient flow."""
DAYS_LEFT_OUT = "days left out: "
OUT_OF_RANGE = "outside its range, treated as missing"
