"""Running the ordinary App against a simulated GitHub."""
