"""What users tell us, short of going there: clicks, saves, orders, ratings and hides."""
