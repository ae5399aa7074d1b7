"""From a site's table to the study's terms and outcomes."""
