"""What GitHub does when something happens, whichever route or push caused it."""
