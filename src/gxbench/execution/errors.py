"""What can go wrong away from this machine."""

from gxbench.support.errors import InputError


class ClusterError(InputError):
    """A fault of the cluster, not of the model or the explainer."""
