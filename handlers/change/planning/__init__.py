"""Probe, record, then patch: the part of a node's job that comes before any code."""
