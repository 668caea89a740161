"""`foureyes demo`: two stories, told by the ordinary App on a simulated GitHub."""
