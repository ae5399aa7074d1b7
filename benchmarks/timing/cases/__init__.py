"""Every feature that speed.py times, by name."""

from timing.cases import images, lab, models, studies, tables

FEATURES = studies.FEATURES | models.FEATURES | tables.FEATURES | images.FEATURES | lab.FEATURES
