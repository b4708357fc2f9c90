from refine.models.call import Bridge, ModelCall
from refine.models.candidate import Candidate
from refine.models.route import Purpose, Route

__all__ = ["Bridge", "Candidate", "ModelCall", "Purpose", "Route"]
