"""A customer data hub in the terminal."""
