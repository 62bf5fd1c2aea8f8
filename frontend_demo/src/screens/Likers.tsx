import { Heart } from "lucide-react";
import { Paged } from "../components/Paged";
import { PersonRow } from "../components/People";
import { Screen } from "../components/Screen";
import { Empty } from "../components/States";
import { LikersDocument } from "../generated/graphql";
import { UnavailablePost } from "./Thread";

export function Likers({ id }: { id: string }) {
  return (
    <Screen title="Liked by" canGoBack>
      <Paged
        query={LikersDocument}
        variables={{ id }}
        select={({ node }) => (node?.__typename === "Post" ? node.likers : null)}
        empty={<Empty title="Nobody yet" icon={<Heart />} />}
        hidden={<UnavailablePost />}
      >
        {({ node }) => <PersonRow key={node.id} id={node.id} />}
      </Paged>
    </Screen>
  );
}
