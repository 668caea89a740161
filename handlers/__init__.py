"""The jobs: each reads the facts, asks a policy, and writes what differs."""
