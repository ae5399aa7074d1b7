"""A score of a few whole points that can be added up at the bedside."""
