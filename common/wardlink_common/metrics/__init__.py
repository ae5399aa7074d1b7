"""How well scores and risks fit one site's outcomes. Rows are in order of time, events first."""
