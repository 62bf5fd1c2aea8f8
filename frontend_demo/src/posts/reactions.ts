// A like or a repost shows at once, as a wish laid over what the server last said. One request at a
// time then goes out until the server agrees, so any number of quick clicks ends as the last did.
import { makeVar, type TypedDocumentNode } from "@apollo/client";
import { useApolloClient, useReactiveVar } from "@apollo/client/react";
import { toastError } from "../components/Toast";
import {
  LikeDocument,
  type ReactionsFragment,
  RepostDocument,
  UndoRepostDocument,
  UnlikeDocument,
} from "../generated/graphql";

type Mutation = TypedDocumentNode<unknown, { id: string }>;

const REACTIONS = {
  like: { flag: "viewerHasLiked", count: "likeCount", on: LikeDocument, off: UnlikeDocument },
  repost: {
    flag: "viewerHasReposted",
    count: "repostCount",
    on: RepostDocument,
    off: UndoRepostDocument,
  },
} as const;

/** Replaced at every click and at every last answer. */
export const wishes = makeVar<Record<string, boolean | undefined>>({});

export function useReaction(kind: keyof typeof REACTIONS, post: ReactionsFragment) {
  const client = useApolloClient();
  const { flag, count, on, off } = REACTIONS[kind];
  const key = `${kind} ${post.id}`;
  const isOn = useReactiveVar(wishes)[key] ?? post[flag];

  async function toggle() {
    const earlier = wishes()[key];
    wishes({ ...wishes(), [key]: !(earlier ?? post[flag]) });
    if (earlier !== undefined) return;
    try {
      for (let sent: boolean | undefined; sent !== wishes()[key]; ) {
        sent = wishes()[key];
        const mutation: Mutation = sent ? on : off;
        // A repost also changes lists, and its author's count of posts.
        const context = { isWholeChange: kind !== "repost" };
        await client.mutate({ mutation, variables: { id: post.id }, context });
      }
    } catch (error) {
      toastError(error);
    }
    const { [key]: _, ...others } = wishes();
    wishes(others);
  }

  return { isOn, count: post[count] + Number(isOn) - Number(post[flag]), act: toggle };
}
