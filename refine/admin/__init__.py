from refine.admin import candidate, routes

__all__ = ["candidate", "routes"]
