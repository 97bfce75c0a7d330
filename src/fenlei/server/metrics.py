"""Figures for Prometheus. They name routes and classes, and never a text."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fenlei.inference.answers import Prediction
from fenlei.server.served import Slot

_ROUTES = ("/predict", "/label", "/columns", "/model", "/health", "/metrics")
_SECONDS = (0.0002, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    """Counted only on the event loop, so plain counters do, at a tenth of the cost."""

    def __init__(self, slot: Slot) -> None:
        self.slot, self.registry = slot, CollectorRegistry()
        self.requests: Counter[tuple[str, int]] = Counter()
        self.classes: Counter[Any] = Counter()
        self.texts = self.flagged = 0
        latency = Histogram(
            "fenlei_request_seconds",
            "Time to answer.",
            ["route"],
            registry=self.registry,
            buckets=_SECONDS,
        )
        self.latency = cache(latency.labels)
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def count(self, predictions: Sequence[Prediction]) -> None:
        self.texts += len(predictions)
        for each in predictions:
            self.flagged += each["review"]
            given = each["predicted"]
            for label in given if isinstance(given, list) else () if given is None else (given,):
                self.classes[label] += 1

    def count_file(self, summary: dict[str, Any]) -> None:
        self.texts, self.flagged = self.texts + summary["rows"], self.flagged + summary["review"]
        self.classes.update(dict(summary["labels"]))

    def text(self) -> bytes:
        return generate_latest(self.registry)

    def collect(self) -> Iterator[Any]:
        requests = CounterMetricFamily("fenlei_requests", "Requests.", labels=["route", "status"])
        for (route, status), count in self.requests.items():
            requests.add_metric([route, str(status)], count)
        by_name = Counter(
            dict.fromkeys(map(str, self.slot.current.classifier.predictor.classes), 0)
        )
        for label, count in self.classes.items():
            by_name[str(label)] += count
        classes = CounterMetricFamily(
            "fenlei_predictions", "Texts given a class.", labels=["class"]
        )
        for name, count in by_name.items():
            classes.add_metric([name], count)
        yield from (requests, classes)
        yield CounterMetricFamily("fenlei_texts", "Texts answered.", self.texts)
        yield CounterMetricFamily("fenlei_reviews", "Texts flagged for review.", self.flagged)
        rate = self.flagged / (self.texts or 1)
        yield GaugeMetricFamily("fenlei_review_rate", "Their share since the start.", rate)
        yield CounterMetricFamily("fenlei_swaps", "New models taken.", self.slot.swaps)
        yield CounterMetricFamily("fenlei_refused_models", "Bad model files.", self.slot.refusals)
        yield InfoMetricFamily(
            "fenlei_model", "The model.", {"checksum": self.slot.current.checksum}
        )


class Timed:
    """Middleware that counts and times every request, a refused one too."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, path = time.perf_counter(), scope.get("path")
        route = path if path in _ROUTES else "other"

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.metrics.requests[route, message["status"]] += 1
                self.metrics.latency(route).observe(time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, counted)
