"""What a push did, or would do. Nothing here names a customer."""

from typing import Literal

from regulars.core.record import Record


class PushedList(Record):
    """One list in the mail tool."""

    name: str
    people: int
    """Those who are in it afterwards."""
    added: int
    removed: int


class Pushed(Record):
    """With `preview`, the counts are of what would have been done."""

    tool: Literal["klaviyo"] = "klaviyo"
    preview: bool
    profiles: int
    """All that the tool has."""
    subscribed: int
    refusing: int
    without_profile: int
    """These three count the customers' addresses."""
    updated: int
    """The profiles whose properties were changed."""
    refused: int
    """The profiles whose change the tool would not take. They were added to no list."""
    lists: list[PushedList]
