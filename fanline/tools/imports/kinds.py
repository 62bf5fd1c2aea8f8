"""Every kind of row that is imported and exported, in the order in which to import them."""

from fanline.tools.imports.follows import FollowsImporter
from fanline.tools.imports.groups import GroupsImporter, MembersImporter
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.likes import BookmarksImporter, LikesImporter
from fanline.tools.imports.lists import ListsImporter
from fanline.tools.imports.markers import MarkersImporter
from fanline.tools.imports.posts import PostsImporter
from fanline.tools.imports.tags import TagsImporter
from fanline.tools.imports.users import UsersImporter

# A new kind needs an importer (see `account_rows`), a query in `export` and a line in the CLI.
IMPORTERS: dict[str, type[Importer]] = {
    "users": UsersImporter,
    "follows": FollowsImporter,
    "groups": GroupsImporter,
    "members": MembersImporter,
    "posts": PostsImporter,
    "likes": LikesImporter,
    "bookmarks": BookmarksImporter,
    "lists": ListsImporter,
    "tags": TagsImporter,
    "markers": MarkersImporter,
}
