"""What to offer a customer or a cart. Each model scores products, and one filter step chooses among them."""
