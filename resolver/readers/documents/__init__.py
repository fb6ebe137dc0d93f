"""From the bytes of a file to its documents, in JSON or YAML."""
