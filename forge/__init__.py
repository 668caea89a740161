"""The GitHub client and the git mirror."""
