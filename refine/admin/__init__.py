from refine.admin import calls, candidates, routes

__all__ = ["calls", "candidates", "routes"]
