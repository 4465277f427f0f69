"""Why a network will not learn, read off the graph of its loss."""

from .examine import diagnose, layer_statistics
from .layers import LayerStatistics
from .report import Diagnosis, Finding

__all__ = ["Diagnosis", "Finding", "LayerStatistics", "diagnose", "layer_statistics"]
