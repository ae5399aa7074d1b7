"""Explanations of single patients. They concern individuals, so they are made at the site and never sent."""
