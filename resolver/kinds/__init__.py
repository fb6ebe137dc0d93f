"""From Kubernetes objects to scopes. Each kind of request is translated by one module."""
