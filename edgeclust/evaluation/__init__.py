"""Quality measures, the report and tuning."""
