"""From MQTT messages to readings and visits."""
