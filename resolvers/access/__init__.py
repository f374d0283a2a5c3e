"""Who is asking, and what they may do. `rights.py` decides every right."""
