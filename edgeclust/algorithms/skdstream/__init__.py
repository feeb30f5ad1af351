"""SKDStream: dense boxes in a KD-tree whose settled subtrees live on disk."""

from edgeclust.algorithms.skdstream.skdstream import SKDStream

__all__ = ["SKDStream"]
