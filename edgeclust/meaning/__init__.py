"""What each field means. Decoders and the engine both ask here, so that they agree."""
