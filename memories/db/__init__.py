"""Ways of using the database that Django lacks."""
