"""The site's side of Flower."""

import wardlink_common.flower  # noqa: F401  (switches Flower's telemetry off before it is imported)
