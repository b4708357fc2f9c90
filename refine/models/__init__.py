from refine.models.call import Bridge, ModelCall
from refine.models.route import Purpose, Route

__all__ = ["Bridge", "ModelCall", "Purpose", "Route"]
