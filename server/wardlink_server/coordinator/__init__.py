"""The coordinator of a real federation: its folder, its proposals, and runs that survive faults."""
