"""Pure decisions and the types that they share. No clock, network or disk."""
