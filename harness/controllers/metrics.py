"""Reading a program's Prometheus endpoint."""

from pathlib import Path
from typing import NamedTuple

import urllib3

from harness.errors import FleetError


class Endpoint(NamedTuple):
    url: str
    authority: Path


class Sample(NamedTuple):
    """One line of a Prometheus endpoint, as `Controller.metrics` returns it."""

    name: str
    """Such as `kueue_admitted_workloads_total`. A histogram's end in `_bucket`, `_sum` and `_count`."""
    labels: dict[str, str]
    """Such as `{"cluster_queue": "cluster-queue"}`."""
    value: float
    """Its value when it was read."""


def scrape(who: str, endpoint: Endpoint, token: str) -> list[Sample]:
    from prometheus_client.parser import text_string_to_metric_families

    try:
        with urllib3.PoolManager(retries=False, timeout=30, ca_certs=str(endpoint.authority)) as pool:
            answer = pool.request("GET", endpoint.url, headers={"Authorization": f"Bearer {token}"})
    except urllib3.exceptions.HTTPError as error:
        raise FleetError(f"{who} does not serve its metrics: {error}") from None
    if answer.status != 200:
        raise FleetError(f"{who} answered {answer.status} for its metrics: {answer.data.decode().strip()}")
    families = text_string_to_metric_families(answer.data.decode())
    return [Sample(each.name, each.labels, each.value) for family in families for each in family.samples]
