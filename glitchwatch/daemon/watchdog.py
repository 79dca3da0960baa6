"""How long the examiner waits for the detector."""

HUNG_S = 20.0  # within the ring, so that what was seen meanwhile still gets its clip
