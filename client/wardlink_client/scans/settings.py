"""The [images] table of a site's mapping file."""

from wardlink_common.study.section import Section


class SiteImages(Section):
    """Paths start from the mapping file's folder."""

    xray: str | None = None
    """A manifest of the site's X-rays. Without one, the table's `xray` column holds their paths."""
    ct: str | None = None
    cache: str | None = None
    """The folder for extracted features, and for the lists and pictures that staff review."""
    lungmask_weights: str | None = None
