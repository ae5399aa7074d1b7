"""Each function makes one section of the report, which is empty if the study has nothing for it."""
