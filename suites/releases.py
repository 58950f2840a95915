"""The releases of Kueue on which the regressions were run, for `known_bug`."""

BEFORE_V0_19 = ("v0.17.0", "v0.18.1")
UP_TO_V0_19_2 = (*BEFORE_V0_19, "v0.19.2")
