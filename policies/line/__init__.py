"""The line: which trees are tested, what their runs came to, and each change's place."""
