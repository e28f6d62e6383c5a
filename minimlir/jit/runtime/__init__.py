"""What compiled programs call, so that there is no library to find."""
