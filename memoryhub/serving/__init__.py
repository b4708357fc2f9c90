"""Running the hub: the web server, the worker, and managing both from outside."""
