"""The screens, a router for each of an owner's jobs."""
