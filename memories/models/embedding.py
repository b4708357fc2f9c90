from django.db import models
from django.utils.translation import gettext_lazy as _

from memories.models.memory import Memory
from memories.text.normalizing import digest


def embedded_text(memory: Memory) -> str:
    titled = memory.title and not memory.text.startswith(memory.title)
    return f"{memory.title}: {memory.text}" if titled else memory.text


def embedded_digest(memory: Memory) -> str:
    return digest(embedded_text(memory), *memory.cues)


class Embedding(models.Model):
    memory = models.OneToOneField(
        Memory, models.CASCADE, primary_key=True, related_name="embedding", verbose_name=_("memory")
    )
    # Vectors of two models are never compared, even when their sizes match.
    model = models.CharField(_("model"), max_length=200)
    # A digest of what was embedded, which shows when an edit has outdated the vector.
    digest = models.CharField(max_length=32)
    # A signed byte for each dimension.
    vector = models.BinaryField()

    class Meta:
        verbose_name = _("embedding")
        verbose_name_plural = _("embeddings")

    def __str__(self) -> str:
        return str(self.memory)
