"""What passes emit IR with."""
