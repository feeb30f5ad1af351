"""Events, status and history, as topics, payloads and text for a terminal."""
