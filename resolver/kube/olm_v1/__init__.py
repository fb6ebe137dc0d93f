"""The checks that OLM v1 makes of a bundle and its CRDs before it installs them."""
