"""A real site: its folder, what its staff approved, its ledger, and the desk that answers the coordinator."""
