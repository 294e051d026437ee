"""What `cara-plus` knows of a request and a venue. Training (torch) and serving (NumPy) share these formulas."""
