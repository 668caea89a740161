"""Checking and reading the evidence, from a clone or from the store."""
