"""What each field means. Decoders and the engine both ask here, so that they agree."""

from edgeclust.meaning.kinds import Kind, Meaning
from edgeclust.meaning.rules import meaning

__all__ = ["Kind", "Meaning", "meaning"]
