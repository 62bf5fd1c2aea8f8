import type { ApolloClient, Reference } from "@apollo/client";
import {
  CreatePostDocument,
  type CreatePostInput,
  LikeDocument,
  type ReactionsFragment,
  RepostDocument,
  UndoRepostDocument,
  UnlikeDocument,
} from "../generated/graphql";
import { markDeleted } from "./deleted";

/** A reply joins its parent's cached replies, if those have been read to their end. */
export function publish(client: ApolloClient, input: CreatePostInput) {
  return client.mutate({
    mutation: CreatePostDocument,
    variables: { input },
    update(cache, { data }) {
      const reply = data?.createPost.post;
      if (!reply?.replyToId) return;
      cache.modify({
        id: cache.identify({ __typename: "Post", id: reply.replyToId }),
        fields: {
          replies(held, { readField, toReference }) {
            if (!held || held.pageInfo.hasNextPage) return held;
            // A reply that was sent again, after a lost response, may be there already.
            const edges: { node: Reference }[] = held.edges;
            if (edges.some(({ node }) => readField("id", node) === reply.id)) return held;
            return {
              ...held,
              edges: [...edges, { __typename: "PostEdge", node: toReference(reply) }],
            };
          },
        },
      });
    },
  });
}

export function toggleLike(client: ApolloClient, post: ReactionsFragment) {
  const viewerHasLiked = !post.viewerHasLiked;
  const likeCount = post.likeCount + (viewerHasLiked ? 1 : -1);
  return inTurn(post.id, () =>
    client.mutate({
      mutation: viewerHasLiked ? LikeDocument : UnlikeDocument,
      variables: { id: post.id },
      optimisticResponse: {
        reaction: { __typename: "PostPayload", post: { ...post, viewerHasLiked, likeCount } },
      },
    }),
  );
}

export function toggleRepost(client: ApolloClient, post: ReactionsFragment) {
  const variables = { id: post.id };
  const viewerHasReposted = !post.viewerHasReposted;
  const expected = {
    ...post,
    viewerHasReposted,
    repostCount: post.repostCount + (viewerHasReposted ? 1 : -1),
  };
  return inTurn(post.id, async () => {
    if (viewerHasReposted) {
      const reaction = { __typename: "RepostPayload", post: expected } as const;
      await client.mutate({
        mutation: RepostDocument,
        variables,
        optimisticResponse: { reaction },
      });
    } else {
      const reaction = {
        __typename: "UndoRepostPayload",
        post: expected,
        deletedId: null,
      } as const;
      const { data } = await client.mutate({
        mutation: UndoRepostDocument,
        variables,
        optimisticResponse: { reaction },
      });
      if (data?.reaction.deletedId) markDeleted(data.reaction.deletedId);
    }
  });
}

const lastReaction = new Map<string, Promise<unknown>>();

/** Two requests can overtake each other, and a quick like and unlike would end as a like. */
function inTurn(postId: string, send: () => Promise<unknown>) {
  const sent = lastReaction.get(postId)?.then(send, send) ?? send();
  lastReaction.set(postId, sent);
  return sent;
}
