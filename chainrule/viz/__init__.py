"""Pictures of graphs, networks and training. They draw what the engine reports, and no more."""

from .constructions import *
from .diagram import *
from .graph import *
from .regions import *
from .training import *
