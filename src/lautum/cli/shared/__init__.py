"""What the commands share. A command only raises, and `ending` prints the message."""
