"""Errors that a user can put right. The command line prints them without a traceback."""


class WardlinkError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class StudyError(WardlinkError):
    """The study file cannot be used as written."""


class DataError(WardlinkError):
    """A local file does not fit the study. The message may quote values, so it stays at the site."""


class FederationError(WardlinkError):
    """A site or the link between the parties failed."""


class ProtocolError(WardlinkError):
    """A message or a stored record is malformed."""
