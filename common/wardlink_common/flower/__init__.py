"""What both sides need of Flower. Import this before `flwr`, which reads its switches on import."""

import os

# Child processes inherit these.
os.environ.update(
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1",
)
