"""What the forms of the pages and of the admin share."""
