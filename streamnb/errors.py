"""Errors, grouped by what the caller does about them."""

from enum import StrEnum


class Fatal(Exception):
    """Stop. The message says what is wrong and what the operator can do next."""


class Transient(Exception):
    """Drop every connection and all uncommitted state, then take the restart path."""


ERROR_HEADER = "streamnb.error."
"""What the names of a dead letter's own headers start with."""


class Reason(StrEnum):
    """The stable codes of dead letters."""

    INVALID_JSON = "invalid_json"
    INVALID_UTF8 = "invalid_utf8"
    INVALID_ROW = "invalid_row"
    INVALID_RECORD = "invalid_record"
    UNKNOWN_SCHEMA = "unknown_schema"
    TOO_DEEP = "too_deep"
    TOO_LARGE = "too_large"
    WRONG_TYPE = "wrong_type"
    OUT_OF_RANGE = "out_of_range"
    NO_FEATURES = "no_features"
    UNKNOWN_CLASS = "unknown_class"
    TOO_MANY_CLASSES = "too_many_classes"
    NO_TENANT = "no_tenant"
    TOO_MANY_TENANTS = "too_many_tenants"
    UNMATCHED_LABEL = "unmatched_label"


class BadEvent(Exception):
    """Send this one record to the dead letters, and go on."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message

    def __reduce__(self) -> tuple[type["BadEvent"], tuple[Reason, str]]:
        """A table's bad row is pickled with the others while they are put in order."""
        return BadEvent, (self.reason, self.message)
