"""What a study does with image features: screening, harmonisation, and measuring what they add."""
