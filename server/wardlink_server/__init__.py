"""Runs a study from the coordinator's side. It never sees a patient's row."""
