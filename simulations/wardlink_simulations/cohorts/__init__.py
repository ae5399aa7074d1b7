"""Generated multi-site cohorts. No real patient is behind any row."""
