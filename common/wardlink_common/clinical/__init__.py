"""Published clinical definitions, as pure functions and tables."""
