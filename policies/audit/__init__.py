"""What the evidence comes to: whether a landing holds, exceptions, and periods."""
