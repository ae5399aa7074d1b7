"""Other tools doing our jobs. Each module imports only its own tool, since imports count towards its time."""
