"""The verbs that `import regulars` offers."""
