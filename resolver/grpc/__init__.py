"""OLM v0's catalog service, which serves a catalog over gRPC."""
