"""What the simulated GitHub knows: accounts, repositories, their git objects and their records."""
