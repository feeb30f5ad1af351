"""SKDStream: dense boxes in a KD-tree whose settled subtrees live on disk."""

from edgeclust.algorithms.skdstream.model import SKDStream

__all__ = ["SKDStream"]
