"""The campaign loop: choose an audience, hold some out, write the list, measure, and learn for next time."""
