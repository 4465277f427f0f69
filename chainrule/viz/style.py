"""One look for every graph and plot. The hues come from the Okabe-Ito and Tol palettes."""

# What a number means. Each is dark enough to read as text on PAPER.
VALUE = "#00735C"
UPSTREAM = "#0062A8"
LOCAL = "#A0307A"
DOWNSTREAM = "#B84A00"

INK = "#1F2933"
MUTED = "#5B6B7F"
WIRE = "#7C8BA0"
RULE = "#C9D2DC"
#: Every picture brings its own background, so it reads the same on a dark notebook theme.
PAPER = "#FFFFFF"
PANEL = "#F4F7FA"
PARAMETER = "#FFF6CC"
INPUT = "#EAF0F7"
WARNING = "#B3261E"

#: For signed weights, and for the two sides of a boundary.
POSITIVE, NEGATIVE = "#0072B2", "#D55E00"
#: For curves and classes, in order.
SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#777777")

FONT = "DejaVu Sans"
