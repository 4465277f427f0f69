"""Looking inside a network. Every tool here gets its layers from `layer_reader`."""

from .diagnosis import Diagnosis, Finding, LayerStatistics, diagnose, layer_statistics
from .model_summary import Summary, summary

__all__ = [
    "Diagnosis",
    "Finding",
    "LayerStatistics",
    "Summary",
    "diagnose",
    "layer_statistics",
    "summary",
]
