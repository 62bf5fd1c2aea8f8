"""What resolvers know of one operation or one live event: who asks, and what is loaded so far."""

import strawberry

from fanline.base.errors import Forbidden, Unauthenticated
from fanline.base.scopes import Scope, missing_scope
from fanline.edge.execution.work import Work
from fanline.edge.limits.connections import ConnectionQuota
from fanline.edge.limits.rates import RateLimiter
from fanline.feeds.live.hub import Hub
from fanline.model.loaded import Loaded
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.nested import NestedLoaders
from fanline.settings.rates import Action
from fanline.stores.postgres.lock_waits import is_retry
from fanline.stores.services import Services
from fanline.usecases.sessions import AS_USER_HEADER, Caller

# An address may make five times an account's requests, but a visitor may cause no more work.
VISITORS_FACTOR = 5


class ApiProcess:
    """What all the requests of one API process share."""

    def __init__(self, services: Services, hub: Hub) -> None:
        self.services = services
        self.hub = hub
        self.limiter = RateLimiter(services.settings, services.queue.redis)
        self.connections = ConnectionQuota(services.settings)


class Context:
    def __init__(self, process: ApiProcess, caller: Caller, address: str | None) -> None:
        self.process = process
        self.services = process.services
        self.caller = caller
        self.address = address
        self.viewpoint = self._look(caller.account_id)
        self._nested: NestedLoaders | None = None

    @property
    def nested(self) -> NestedLoaders:
        if self._nested is None or self._nested.viewpoint is not self.viewpoint:
            self._nested = NestedLoaders(self.viewpoint)
        return self._nested

    @property
    def has_loaded_nested(self) -> bool:
        return self._nested is not None

    def look_again(self, *, as_account: int | None = None) -> Viewpoint:
        """Forgets what was loaded. Every mutation calls it between its write and its payload.

        Mutations run one at a time, each with its whole payload, so none sees another's viewpoint.
        """
        self.viewpoint = self._look(as_account or self.caller.account_id)
        self.viewpoint.has_written = True
        return self.viewpoint

    def _look(self, viewer_id: int | None) -> Viewpoint:
        services = self.services
        return Viewpoint(services, viewer_id, Loaded(services, as_of=services.cache.reads))

    def require_viewer(self) -> int:
        if self.caller.account_id is not None:
            return self.caller.account_id
        self.require_credential()
        raise Forbidden(f"The service key is nobody's account. Name a user in {AS_USER_HEADER}.")

    def require_actor(self) -> int | None:
        """The viewer, or None for the service key as itself."""
        return None if self.caller.is_service else self.require_viewer()

    def require_credential(self) -> None:
        if self.caller.account_id is None and not self.caller.has_service_key:
            raise Unauthenticated(
                "Sign in first, and send the token as `Authorization: Bearer TOKEN`."
            )

    def require_service(self) -> None:
        if not self.caller.has_service_key:
            raise Forbidden("Only the service key may do this.")
        if not self.caller.is_service:
            raise Forbidden(f"Only the service key may do this, without {AS_USER_HEADER}.")

    def require_scope(self, *any_of: Scope) -> None:
        if not self.caller.may(*any_of):
            raise missing_scope(*any_of)

    @property
    def payers(self) -> tuple[int | None, str | None]:
        """The account and the address whose limits apply."""
        if self.caller.has_service_key:
            return None, None
        return self.caller.account_id, self.address

    def charge(self, work: Work) -> bool:
        """Counts work that is done against the `request` limit, and says if it cost extra."""
        if requests := work.take_extra_requests():
            account, address = self.payers
            factor = VISITORS_FACTOR if account is None else 1
            self.process.limiter.charge(requests * factor, account, address)
        return requests > 0

    async def spend(self, action: Action, account: int | str | None = None) -> None:
        """Counts an action against the address, and the viewer or else `account`."""
        if not self.caller.has_service_key and not is_retry():
            account = self.caller.account_id if account is None else account
            await self.process.limiter.spend(action, account, self.address)


Info = strawberry.Info[Context, None]
