"""Reading images and masks. Importing this package loads SimpleITK."""

from wardlink_client.images.masks import read_mask, region_of
from wardlink_client.images.reading import ImageSource, read_image

__all__ = ["ImageSource", "read_image", "read_mask", "region_of"]
