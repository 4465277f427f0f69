"""Neural networks on the chainrule engine."""

from . import approximation as approximation
from . import data as data
from . import folding as folding
from . import init as init
from . import logic as logic
from .clipping import *
from .conversion import *
from .evaluation import *
from .inspection import *
from .layers import *
from .losses import *
from .module import Buffer as Buffer
from .module import Module as Module
from .optimizers import *
from .penalties import *
from .perceptron import *
from .randomness import seed as seed
from .regions import *
from .saving import *
from .scalar import MLP as MLP
from .scalar import Layer as Layer
from .scalar import Neuron as Neuron
from .schedules import *
from .training import *
