"""Radiomic features with PyRadiomics' names and values."""

from wardlink_client.radiomics.extractor import Features, extract

__all__ = ["Features", "extract"]
