"""Sending scores and lists to a mail tool, and hearing from it who may be mailed."""
