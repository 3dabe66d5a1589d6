"""Stage 4: figures and the page."""
