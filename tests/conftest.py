from hypothesis import settings

import wardlink_common.flower  # noqa: F401  (switches Flower's telemetry off for every test)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
