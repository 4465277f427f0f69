"""Pictures of graphs, networks and training. Every derivative comes from the engine."""

from .constructions import *
from .diagram import *
from .graph import *
from .regions import *
from .training import *
