import pytest
from hypothesis import settings

import wardlink_common.flower  # noqa: F401  (switches Flower's telemetry off for every test)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def image_cache(tmp_path_factory):
    """Tests must not write to the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARDLINK_CACHE", str(tmp_path_factory.mktemp("image-cache")))
        yield
