"""A public call for each metric that the papers compare with."""

from .bare import bare_call

csii_high = bare_call(__name__, "csii_high", "Kates and Arehart 2005")
csii_mid = bare_call(__name__, "csii_mid", "Kates and Arehart 2005")
csii_low = bare_call(__name__, "csii_low", "Kates and Arehart 2005")
csii_bif = bare_call(__name__, "csii_bif", "Ma, Hu and Loizou 2009")
ncm = bare_call(__name__, "ncm", "Ma, Hu and Loizou 2009")
nsec = bare_call(__name__, "nsec", "Boldt and Ellis 2009")
