"""The report: one self-contained page, drawn from results.json alone."""
