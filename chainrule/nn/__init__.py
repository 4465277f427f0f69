"""Neural networks on the chainrule engine."""

from . import approximation as approximation
from . import data as data
from . import folding as folding
from . import logic as logic
from .diagnosis import *
from .layers import *
from .losses import *
from .module import Buffer as Buffer
from .module import Module as Module
from .optimizers import *
from .perceptron import *
from .randomness import seed as seed
from .regions import *
from .scalar import MLP as MLP
from .scalar import Layer as Layer
from .scalar import Neuron as Neuron
