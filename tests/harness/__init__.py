"""Whole deployments of `streamnb serve` on real Apache Kafka. Nothing here imports pytest."""

from tests.harness.deployment import CLIENTS, QUICK, Deployment
from tests.harness.outside import Outside, Record
from tests.harness.process import Process

__all__ = ["CLIENTS", "QUICK", "Deployment", "Outside", "Process", "Record"]
