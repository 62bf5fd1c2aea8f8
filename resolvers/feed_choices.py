"""What a viewer keeps about their feeds: lists, followed tags and read markers."""

from collections.abc import Awaitable, Callable
from typing import Annotated

import strawberry

from fanline.base.errors import BadUserInput
from fanline.base.ids import parse_list_id
from fanline.base.scopes import Scope
from fanline.feeds import markers
from fanline.feeds.feed import no_such_feed
from fanline.feeds.kinds import read_key
from fanline.resolvers.access import any_token, needs
from fanline.resolvers.arguments import UserId, user_id_from
from fanline.resolvers.connections import own_lists, present_marker
from fanline.resolvers.context import Info
from fanline.resolvers.cursors import decode_feed_cursor
from fanline.resolvers.presenter import present_user
from fanline.resolvers.selection import selection_of
from fanline.schema.fields import resolver
from fanline.schema.payloads import DeletePayload, ListPayload, ViewerPayload
from fanline.schema.timeline import Feed, ReadMarker
from fanline.schema.viewer import Viewer
from fanline.settings.rates import Action
from fanline.stores.services import Services
from fanline.usecases import lists, tags

ListId = Annotated[strawberry.ID, strawberry.argument(description="One of the viewer's lists.")]
ListName = Annotated[str, strawberry.argument(description="1 to 100 characters.")]
Tag = Annotated[str, strawberry.argument(description="In any letter case, with or without its #.")]


def _list_id_from(global_id: str) -> int:
    if list_id := parse_list_id(global_id):
        return list_id
    raise BadUserInput("listId", "listId must be the `id` of a List.")


async def _begin(info: Info, action: Action = Action.LIST) -> tuple[Services, int]:
    viewer_id = info.context.require_viewer()
    await info.context.spend(action)
    return info.context.services, viewer_id


async def _list_payload(info: Info, list_id: int) -> ListPayload:
    for found in await own_lists(info.context.look_again(), [list_id]):
        return ListPayload(list=found)
    raise lists.no_such_list()


async def _change_tag(
    info: Info, change: Callable[[Services, int, str], Awaitable[None]], tag: str, action: Action
) -> ViewerPayload:
    services, viewer_id = await _begin(info, action)
    await change(services, viewer_id, tag)
    selection = selection_of(info)["viewer"]["user"]
    user = await present_user(info.context.look_again(), viewer_id, selection)
    return ViewerPayload(viewer=Viewer(user=user))


@strawberry.type
class FeedChoiceMutations:
    @resolver(
        "Marks how far the viewer has read. Never moves back, so a slow device undoes nothing."
    )
    @any_token
    async def mark_read(
        self,
        info: Info,
        feed: Feed,
        cursor: Annotated[str, strawberry.argument(description="Of the newest post read.")],
    ) -> ReadMarker:
        services, _ = await _begin(info, Action.MARK)
        key, place = read_key(feed), decode_feed_cursor(cursor)
        viewpoint = info.context.look_again()
        if (opened := await key.open(viewpoint)) is None:
            raise no_such_feed()
        place.require_feed(opened)
        marker = await markers.mark_read(services, opened, place.post_id)
        return await present_marker(viewpoint, selection_of(info), key, opened, marker)

    @resolver("Brings what `tag:` holds for a tag into the home timeline, earlier posts included.")
    @needs(Scope.RELATE)
    async def follow_tag(self, info: Info, tag: Tag) -> ViewerPayload:
        return await _change_tag(info, tags.follow_tag, tag, Action.FOLLOW)

    @resolver("Stops following a tag.")
    @needs(Scope.RELATE)
    async def unfollow_tag(self, info: Info, tag: Tag) -> ViewerPayload:
        return await _change_tag(info, tags.unfollow_tag, tag, Action.BLOCK)

    @resolver("Makes an empty list, which only the viewer can see.")
    @needs(Scope.RELATE)
    async def create_list(self, info: Info, name: ListName) -> ListPayload:
        return await _list_payload(info, await lists.create_list(*await _begin(info), name))

    @resolver("Gives a list another name.")
    @needs(Scope.RELATE)
    async def rename_list(self, info: Info, list_id: ListId, name: ListName) -> ListPayload:
        await lists.rename_list(*await _begin(info), number := _list_id_from(list_id), name)
        return await _list_payload(info, number)

    @resolver("Deletes a list, and its feed with it.")
    @needs(Scope.RELATE)
    async def delete_list(self, info: Info, list_id: ListId) -> DeletePayload:
        await lists.delete_list(*await _begin(info), _list_id_from(list_id))
        return DeletePayload(deleted_id=list_id)

    @resolver("Adds an account to a list, without its knowing. Doing it again changes nothing.")
    @needs(Scope.RELATE)
    async def add_to_list(self, info: Info, list_id: ListId, user_id: UserId) -> ListPayload:
        number = _list_id_from(list_id)
        await lists.add_to_list(*await _begin(info), number, user_id_from(user_id))
        return await _list_payload(info, number)

    @resolver("Takes an account off a list, if it is on it.")
    @needs(Scope.RELATE)
    async def remove_from_list(self, info: Info, list_id: ListId, user_id: UserId) -> ListPayload:
        number = _list_id_from(list_id)
        await lists.remove_from_list(*await _begin(info), number, user_id_from(user_id))
        return await _list_payload(info, number)
