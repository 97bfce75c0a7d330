"""The one catalogue of all that a user can read. `locale/` has its Chinese."""

from fenlei.messages.message import Audience, FenleiError, Message, Template, abridged, joined

__all__ = ["Audience", "FenleiError", "Message", "Template", "abridged", "joined"]
