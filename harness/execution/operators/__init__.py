"""The real KubeRay, Trainer and JobSet."""
