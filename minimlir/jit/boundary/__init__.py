"""Where Python values meet compiled code: checks on the way in, ownership on the way out."""
