"""From the scans that a site holds to the image terms of a study."""
