"""What scores candidate policies, and how one of them is chosen."""
