"""`doctor --live`: a rehearsal of the running App on a scratch repository."""
