"""What `raggedrnn.lac` is made of."""
