"""Related tables (orders, their lines, products and customers) to one table of lines."""
