from memories.models import Memory, Profile
from memories.models.actors import Actor
from memoryhub.transfer.loading.conversations import Conversations
from memoryhub.transfer.loading.fragments import Fragments
from memoryhub.transfer.loading.known import Known
from memoryhub.transfer.loading.pace import Pace
from memoryhub.transfer.loading.workspaces import Workspaces
from memoryhub.transfer.report import Report


class Run:
    """What one import carries from source to source.

    Decisions go by this and not by what has been written, which is why a dry run gives the same report.
    """

    def __init__(self, by: Actor, *, dry_run: bool) -> None:
        self.by, self.dry_run = by, dry_run
        self.report = Report(dry_run)
        self.known = Known(by)
        self.fragments = Fragments(by)
        self.workspaces = Workspaces(by, dry_run=dry_run)
        self.conversations = Conversations(by, self.workspaces, dry_run=dry_run)
        self.pace = Pace()
        self.persona_texts = dict(by.profile.persona_files.values_list("name", "text"))
        self.settings = {name: getattr(by.profile, name) for name in Profile.setting_names()}
        self.routes = {r.purpose: (r.url, r.provider, r.model) for r in by.profile.routes.all()}
        # The first source to name a setting decides, even if a person has since put it back to its default.
        self.settled: set[str] = set(by.profile.imported_settings)
        # A sample of the new memories that lack cues, to estimate what adding them would cost.
        self.without_cues: list[Memory] = []
        # Pairs of a conversation's primary key and a turn's number.
        self.turns: set[tuple[int, int]] = set()
