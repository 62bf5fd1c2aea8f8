import { useApolloClient, useQuery } from "@apollo/client/react";
import { EyeOff } from "lucide-react";
import { useEffect } from "react";
import { Redirect } from "wouter";
import { Paged } from "../components/Paged";
import { Screen } from "../components/Screen";
import { Empty, Unloaded } from "../components/States";
import { RepliesDocument, ThreadDocument } from "../generated/graphql";
import { postPath, screenFetchPolicy } from "../navigation";
import { Composer } from "../posts/Composer";
import { useDeletedIds } from "../posts/deleted";
import { publish } from "../posts/mutations";
import { Post } from "../posts/Post";
import { useSession } from "../Session";

export function Thread({ id }: { id: string }) {
  return (
    <Screen title="Thread" canGoBack>
      <Conversation id={id} />
    </Screen>
  );
}

function Conversation({ id }: { id: string }) {
  const client = useApolloClient();
  const { isSignedIn } = useSession();
  const options = { variables: { id }, fetchPolicy: screenFetchPolicy() } as const;
  const thread = useQuery(ThreadDocument, options);
  const replies = useQuery(RepliesDocument, options);
  const isDeleted = useDeletedIds().has(id);
  const post = thread.data?.node?.__typename === "Post" ? thread.data.node : undefined;

  const hasAncestors = !!post?.ancestors.length;
  useEffect(() => {
    if (hasAncestors)
      document.querySelector("[data-place=subject]")?.scrollIntoView({ block: "nearest" });
  }, [hasAncestors]);

  if (!thread.data) return <Unloaded query={thread} />;
  if (!post || isDeleted) {
    return (
      <Empty title="This post isn’t available" icon={<EyeOff />}>
        It was deleted, or its author limits who can see it.
      </Empty>
    );
  }
  if (post.repostOf) return <Redirect to={postPath(post.repostOf.id)} replace />;
  return (
    <>
      {post.ancestors.map((ancestor) => (
        <Post key={ancestor.id} id={ancestor.id} place="ancestor" />
      ))}
      <Post id={id} place="subject" />
      {isSignedIn && (
        <Composer
          name={`Thread ${id}`}
          prompt="Write your reply"
          action="Reply"
          onSubmit={(draft) => publish(client, { ...draft, replyToId: id })}
        />
      )}
      <Paged
        query={replies}
        connection={
          replies.data?.node?.__typename === "Post" ? replies.data.node.replies : undefined
        }
        empty={<p className="ending">No replies yet.</p>}
      >
        {({ node }) => <Post key={node.id} id={node.id} place="reply" />}
      </Paged>
    </>
  );
}
