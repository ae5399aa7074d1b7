"""The weighted ensemble: its fitted form, and how it is trained."""
