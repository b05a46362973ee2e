"""The figures as they are stored, and as the manual shows them."""
