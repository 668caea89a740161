"""Containers, limits, agent presets and the model gateway."""
