"""The study's [validation] table."""

from wardlink_common.study.section import Section


class Validation(Section):
    cross_site: bool = True
    external: tuple[str, ...] = ()
