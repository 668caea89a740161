"""What reached a target outside the rules: finding it, announcing it, and having it closed."""
