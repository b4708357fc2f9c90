"""Plain code that tells whether a refined text still means what its draft did."""
