"""The parameters of a unit model: its inventory of units, and its two networks."""

from dataclasses import dataclass
from functools import cached_property

from ...kernels.models.ergodic import in_tiles
from ...kernels.models.unit_inputs import FINE_BANDS, PAIR
from ...kernels.models.units import Estimate, UnitTables, estimate
from ...signals.frames import BANDS
from .inputs import SUMMARY, NetworkInputs
from .inventory import UNITS, Inventory
from .network import Architecture, Network

# Stored models depend on these and on the kernels' arithmetic: any change needs a new `kind`.
EVIDENCE = 2 * BANDS + 2
RECOGNISER = Architecture(PAIR * FINE_BANDS, SUMMARY, 128, PAIR * UNITS, (1, 2, 4, 8))
CALIBRATION = Architecture(RECOGNISER.width + EVIDENCE, 1, 64, BANDS + 1, (1, 3, 9))


@dataclass(frozen=True, eq=False)
class Estimator:
    inventory: Inventory
    recogniser: Network
    calibration: Network

    @cached_property
    def tables(self) -> UnitTables:
        _, prior, transitions, syn = self.inventory
        layers = self.recogniser.layers, self.calibration.layers
        return UnitTables(*layers, prior, in_tiles(transitions), syn)

    def estimate(self, clip: NetworkInputs) -> Estimate:
        return Estimate(*estimate(self.tables, *clip))
