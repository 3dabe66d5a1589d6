"""Linear feature encoding (Song, Parr, Liao and Carin, 2016)."""
