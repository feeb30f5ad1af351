"""The pure engine: records, ticks and commands go in; events come out."""
