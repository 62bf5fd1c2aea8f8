"""What resolvers know of one operation or one live event: who asks, and what is loaded so far."""

from typing import TYPE_CHECKING

import strawberry

from fanline.accounts.sessions import Caller
from fanline.errors import Forbidden, Unauthenticated
from fanline.limits.rates import Action
from fanline.resolvers.nested import NestedLoaders
from fanline.services import Services
from fanline.visibility import Viewpoint

if TYPE_CHECKING:
    from fanline.live.hub import Hub


class Context:
    def __init__(
        self, services: Services, caller: Caller, address: str | None, hub: "Hub | None" = None
    ) -> None:
        self.services = services
        self.caller = caller
        self.address = address
        self.hub = hub  # Only transports that can stream have one.
        self.viewpoint = Viewpoint(services, caller.account_id)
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
        self.viewpoint = Viewpoint(self.services, as_account or self.caller.account_id)
        return self.viewpoint

    def require_viewer(self) -> int:
        if self.caller.account_id is not None:
            return self.caller.account_id
        if self.caller.is_service:
            raise Forbidden("The service key is nobody's account. Use a token from createSession.")
        raise Unauthenticated("Sign in first, and send the token as `Authorization: Bearer TOKEN`.")

    def require_service(self) -> None:
        if not self.caller.is_service:
            raise Forbidden("Only the service key may do this.")

    async def spend(self, action: Action, account: int | str | None = None) -> None:
        """Counts an action against the address, and the viewer or else `account`."""
        if not self.caller.is_service:
            account = self.caller.account_id if account is None else account
            await self.services.limiter.spend(action, account, self.address)


Info = strawberry.Info[Context, None]
