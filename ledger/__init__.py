"""Tables, the append-only journal, jobs and migrations."""
