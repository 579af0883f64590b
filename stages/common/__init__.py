"""What the studies share: parameters, stored artefacts, statistics and page parts."""
