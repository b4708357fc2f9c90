from refine.admin import routes

__all__ = ["routes"]
