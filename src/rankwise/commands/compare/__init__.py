"""`compare`: how far candidates agree, why, and with ground truth which is best."""
