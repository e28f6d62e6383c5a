import re


def anonymous(text):
    """What a program printed, without the addresses, which differ from run to run."""
    return re.sub(r"0x[0-9a-f]+", "ADDRESS", text)
