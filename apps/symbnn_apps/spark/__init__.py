"""Entities, predictions and redaction over the columns of a Spark DataFrame."""

from symbnn_apps.spark import _requirements  # noqa: F401
from symbnn_apps.spark._entities import add_entities
from symbnn_apps.spark._predictions import add_predictions
from symbnn_apps.spark._redaction import redact_columns

__all__ = ["add_entities", "add_predictions", "redact_columns"]
