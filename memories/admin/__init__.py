from memories.admin import conversations, memories, profiles

__all__ = ["conversations", "memories", "profiles"]
