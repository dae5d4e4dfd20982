"""What every other package shares: errors, progress, stored records and displayed results."""
