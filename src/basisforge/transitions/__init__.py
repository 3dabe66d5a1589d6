"""The one type that all experience becomes, and its file."""
