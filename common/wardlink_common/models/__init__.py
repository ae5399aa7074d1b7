"""Fitted models as plain data. Importing this package makes every kind readable from a message or a file."""

from wardlink_common.models import base, linear, network, quadratic, trees

__all__ = ["base", "linear", "network", "quadratic", "trees"]
