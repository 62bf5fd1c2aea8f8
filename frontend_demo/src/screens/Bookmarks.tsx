import { Bookmark } from "lucide-react";
import { Paged } from "../components/Paged";
import { Screen } from "../components/Screen";
import { Empty } from "../components/States";
import { BookmarksDocument } from "../generated/graphql";
import { Post } from "../posts/Post";

export function Bookmarks() {
  return (
    <Screen title="Bookmarks">
      <Paged
        query={BookmarksDocument}
        variables={{}}
        select={(data) => data.viewer?.bookmarks}
        empty={
          <Empty title="No bookmarks" icon={<Bookmark />}>
            Keep a post from its More menu. Only you can see what you keep.
          </Empty>
        }
      >
        {({ node }) => <Post key={node.id} id={node.id} />}
      </Paged>
    </Screen>
  );
}
