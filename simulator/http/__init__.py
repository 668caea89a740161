"""The wire: the server, routing, credentials, faults, git transport and webhook delivery."""
