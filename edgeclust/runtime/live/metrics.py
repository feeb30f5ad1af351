"""Prometheus metrics. The server's thread reads only the latest stats, never the engine."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from edgeclust import config
from edgeclust.errors import UserError

GAUGES = {
    "listening": "Whether the broker has granted every subscription",
    "saving": "Whether the state file is being written",
    "sources": "Models held, in memory or in pages",
    "incidents": "Open incidents",
    "events_waiting": "Events that the broker has yet to take",
    "memory_bytes": "Learned state in memory",
}


class MetricsServer(Collector):
    def __init__(self, settings: config.Metrics, stats: dict[str, Any]) -> None:
        self.stats = stats
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            self._server, _ = start_http_server(settings.port or 0, settings.address, registry)
        except OSError as error:
            raise UserError(f"metrics.port: cannot listen on {settings.port}: {error}") from None

    def collect(self) -> Iterator[Metric]:
        stats = self.stats
        yield CounterMetricFamily("edgeclust_messages", "Messages received", stats["received"])
        for name, label, meaning in (
            ("skipped", "reason", "Messages or records skipped"),
            ("counters", "name", "Faults met and ceilings reached"),
        ):
            family = CounterMetricFamily(f"edgeclust_{name}", meaning, labels=[label])
            for key, count in stats[name].items():
                family.add_metric([key], count)
            yield family
        for name, meaning in GAUGES.items():
            yield GaugeMetricFamily(f"edgeclust_{name}", meaning, float(stats[name]))

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
