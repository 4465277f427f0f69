"""Why a network will not learn, read off the graph of its loss."""

from .examine import diagnose, layer_statistics
from .findings import Diagnosis, Finding
from .layer_numbers import LayerStatistics

__all__ = ["Diagnosis", "Finding", "LayerStatistics", "diagnose", "layer_statistics"]
