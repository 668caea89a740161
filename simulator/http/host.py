"""What a request can reach: the world, and the machinery around it."""

from dataclasses import dataclass

from simulator.behaviour.actions import Ci
from simulator.behaviour.background import Background
from simulator.http.faults import Fault
from simulator.http.webhooks import Webhooks
from simulator.state.repos import Repo
from simulator.state.world import World


@dataclass(frozen=True)
class Logged:
    method: str
    path: str
    # 0 where the connection was closed with no reply.
    status: int
    repo_id: int | None
    at: float

    @property
    def is_read(self) -> bool:
        """The simulator's GraphQL has no mutations."""
        return self.method == "GET" or self.path == "/graphql"


class Host:
    def __init__(self, world: World) -> None:
        self.world = world
        # Tracebacks of the simulator's own bugs, and of callbacks that raised.
        self.crashes: list[str] = []
        self.faults: list[Fault] = []
        self.requests: list[Logged] = []
        self.background = Background(self.crashes)
        self.webhooks = Webhooks(world, self.crashes)
        self.organisation = world.add_account("acme", "Organization")
        self.tokens: dict[str, str] = {}
        self._ci: dict[int, Ci] = {}

    def ci(self, repo: Repo) -> Ci:
        with self.world.lock:
            if repo.id not in self._ci:
                self._ci[repo.id] = Ci(self.world, self.background, repo)
            return self._ci[repo.id]

    def add_user(self, login: str, role: str = "write") -> str:
        """Gives the user a role on all of acme's repositories, and returns their token."""
        with self.world.lock:
            account = self.world.add_account(login)
            if role != "none":
                self.organisation.members[login] = role
            self.tokens[login] = self.world.add_token("ghp_", account).text
            return self.tokens[login]
