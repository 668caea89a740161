"""The `foureyes` command."""
