from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RefineConfig(AppConfig):
    name = "refine"
    verbose_name = _("Chat models")

    def ready(self) -> None:
        from memories.store.signals import erased
        from refine.erasing import remove_echoes

        erased.connect(remove_echoes)
