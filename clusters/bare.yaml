# Three clusters with the CRDs and nothing running on them, for testing a controller of your own.
version: 1
system: none
operators: false
