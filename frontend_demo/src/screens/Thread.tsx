import { useReactiveVar } from "@apollo/client/react";
import { EyeOff } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, Redirect } from "wouter";
import { polls, useFresh } from "../api/freshness";
import { Screen } from "../components/Screen";
import { Empty, Outdated, Unloaded } from "../components/States";
import { toast, toastError } from "../components/Toast";
import { ThreadDocument, type ThreadFragment } from "../generated/graphql";
import { groupPath, postPath } from "../navigation";
import { isReturning } from "../place";
import { Composer } from "../posts/Composer";
import { useDeletedIds } from "../posts/deleted";
import { Post } from "../posts/Post";
import { useSession } from "../Session";
import { useTimeline } from "../timeline/Feed";
import { shownIds } from "../timeline/state";
import { type Row, threaded } from "../timeline/thread";

const REPLIES_AT_ONCE = 100;

export function Thread({ id }: { id: string }) {
  const query = useFresh(ThreadDocument, { id }, { moments: polls });
  const isDeleted = useDeletedIds().has(id);
  const node = isDeleted ? null : query.data?.node;
  const post = node?.__typename === "Post" ? node : undefined;
  if (post?.repostOf) return <Redirect to={postPath(post.repostOf.id)} replace />;

  return (
    <Screen title="Thread" canGoBack>
      {query.data ? <Outdated {...query} /> : <Unloaded {...query} />}
      {query.data && (post ? <Conversation post={post} /> : <UnavailablePost />)}
    </Screen>
  );
}

export function UnavailablePost() {
  return (
    <Empty title="This post isn’t available" icon={<EyeOff />}>
      It was deleted, or its author limits who can see it.
    </Empty>
  );
}

const reveal = (id: string | undefined) =>
  id && document.querySelector(`[data-id="${id}"]`)?.scrollIntoView({ block: "nearest" });

/** Replies come newest first: pages must reach the subject, and whatever was shown before Back. */
function useConversation({ id, replyToId, conversation }: ThreadFragment) {
  const key = `fanline.earliest.${id}`;
  const [downTo] = useState(() => {
    const needed = [replyToId && id, isReturning() && sessionStorage.getItem(key)];
    return needed.flatMap((each) => each || []).sort()[0];
  });
  const timeline = useTimeline(conversation, REPLIES_AT_ONCE, downTo);
  const earliest = shownIds(useReactiveVar(timeline.state)).at(-1);
  useEffect(() => {
    if (earliest) sessionStorage.setItem(key, earliest);
  }, [key, earliest]);
  return timeline;
}

function Conversation({ post }: { post: ThreadFragment }) {
  const { id, group } = post;
  const { isSignedIn } = useSession();
  const timeline = useConversation(post);
  const state = useReactiveVar(timeline.state);
  const { pages, error } = useReactiveVar(timeline.status);
  const deletedIds = useDeletedIds();
  const [sentId, setSentId] = useState<string>();

  useEffect(() => void (isReturning() || reveal(id)), [id]);
  useEffect(() => void reveal(sentId), [sentId]);

  const remains = ({ id }: { id: string }) => !deletedIds.has(id) && !state.removed.has(id);
  const replies = shownIds(state).map((id) => ({
    id,
    replyToId: timeline.entries.get(id)?.replyToId ?? null,
  }));
  const rows = threaded(post, post.ancestors.filter(remains), replies.filter(remains));

  const show = (place: "ancestor" | "reply") => (row: Row) =>
    row.isGap ? (
      <p key={row.id} className="gap">
        {place === "reply" && row.id < state.floor
          ? "Replies to an earlier post"
          : "A post here isn’t available."}
      </p>
    ) : (
      <Post key={row.id} id={row.id} place={place} depth={row.depth} />
    );

  async function send(name: string) {
    const sent = await timeline.send(name);
    setSentId(sent?.id);
    if (sent) toast("Your reply was sent.");
  }

  return (
    <>
      {rows.above.map(show("ancestor"))}
      <Post id={id} place="subject" />
      {group && !group.viewerRole ? (
        <p className="ending">
          Only members of <Link href={groupPath(group.key)}>{group.name}</Link> can reply.
        </p>
      ) : (
        isSignedIn && (
          <Composer
            name={`reply ${id}`}
            target={{ replyToId: id }}
            prompt="Write your reply"
            action="Reply"
            onSubmit={send}
          />
        )
      )}
      {pages === "awaited" ? <Unloaded error={error} /> : <Outdated error={error} />}
      {state.next && (
        <button
          type="button"
          className="row-button"
          onClick={() => timeline.loadMore().catch(toastError)}
        >
          Show earlier replies
        </button>
      )}
      {rows.below.map(show("reply"))}
      {pages !== "awaited" && !state.next && rows.below.length === 0 && (
        <p className="ending">No replies yet.</p>
      )}
      {rows.elsewhere.length > 0 && <h2 className="divider">Elsewhere in this thread</h2>}
      {rows.elsewhere.map(show("reply"))}
    </>
  );
}
