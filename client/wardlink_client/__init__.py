"""All that touches patient data. Nothing leaves a site except through `gate.py`."""
