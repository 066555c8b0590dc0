"""Critical bands and their importance to speech, as Loizou adapts them from ANSI S3.5-1997."""

import numpy as np

# fmt: off
CENTRES = np.array([
    150.0, 250, 350, 450, 570, 700, 840, 1000, 1170, 1370, 1600, 1850, 2150, 2500, 2900, 3400,
    4000, 4800, 5800, 7000, 8500,
])
IMPORTANCE = np.array([
    0.0192, 0.0312, 0.0926, 0.1031, 0.0735, 0.0611, 0.0495, 0.0440, 0.0440, 0.0490, 0.0486,
    0.0493, 0.0490, 0.0547, 0.0555, 0.0493, 0.0359, 0.0387, 0.0256, 0.0219, 0.0043,
])
#: In Hz, of the sixteen bands that CSII uses.
WIDTHS = np.array([
    100.0, 100, 100, 110, 120, 140, 150, 160, 190, 210, 240, 280, 320, 380, 450, 550,
])
# fmt: on
