"""The job `line:REPO`: the front, the merges, and what follows them."""
