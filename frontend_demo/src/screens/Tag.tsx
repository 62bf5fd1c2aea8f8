import { Hash } from "lucide-react";
import { useChange } from "../api/changes";
import { useFresh } from "../api/freshness";
import { Choice } from "../components/Form";
import { Screen } from "../components/Screen";
import { Empty } from "../components/States";
import { toastError } from "../components/Toast";
import { FollowedTagsDocument, FollowTagDocument, UnfollowTagDocument } from "../generated/graphql";
import { onceSignedIn } from "../navigation";
import { Connection, Feed, useTimeline } from "../timeline/Feed";

/** As on the server, a tag is the same in any case and width. */
const folded = (tag: string) => tag.normalize("NFKC").toUpperCase().toLowerCase();

export function Tag({ tag }: { tag: string }) {
  const change = useChange();
  const timeline = useTimeline(`tag:${tag}`);
  const { data } = useFresh(FollowedTagsDocument, {});
  const isFollowed = data?.viewer?.followedTags.map(folded).includes(folded(tag));
  const toggle = () =>
    (isFollowed ? change(UnfollowTagDocument, { tag }) : change(FollowTagDocument, { tag })).catch(
      toastError,
    );

  return (
    <Screen title={`#${tag}`} canGoBack status={<Connection timeline={timeline} />}>
      <Feed timeline={timeline} empty={<Empty title="No posts have this tag" icon={<Hash />} />}>
        <section className="summary">
          <p className="context">
            {isFollowed ? "Its posts come to Home." : "Get its posts in Home."}
          </p>
          {data && (
            <Choice
              label={isFollowed ? "Following" : "Follow"}
              isPrimary={!isFollowed}
              act={onceSignedIn(toggle)}
            />
          )}
        </section>
      </Feed>
    </Screen>
  );
}
