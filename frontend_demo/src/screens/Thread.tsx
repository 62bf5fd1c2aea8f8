import { EyeOff } from "lucide-react";
import { useEffect } from "react";
import { Redirect } from "wouter";
import { useFresh } from "../api/freshness";
import { Paged } from "../components/Paged";
import { Screen } from "../components/Screen";
import { Empty, Outdated, Unloaded } from "../components/States";
import { toast } from "../components/Toast";
import { RepliesDocument, ThreadDocument } from "../generated/graphql";
import { postPath } from "../navigation";
import { isReturning } from "../place";
import { Composer } from "../posts/Composer";
import { useDeletedIds } from "../posts/deleted";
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
  const { isSignedIn, drafts } = useSession();
  const thread = useFresh(ThreadDocument, { id });
  const isDeleted = useDeletedIds().has(id);
  const post = thread.data?.node?.__typename === "Post" ? thread.data.node : undefined;

  const hasAncestors = !!post?.ancestors.length;
  useEffect(() => {
    if (hasAncestors && !isReturning())
      document.querySelector("[data-place=subject]")?.scrollIntoView({ block: "nearest" });
  }, [hasAncestors]);

  if (!thread.data) return <Unloaded {...thread} />;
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
      <Outdated {...thread} />
      {post.ancestors.map((ancestor) => (
        <Post key={ancestor.id} id={ancestor.id} place="ancestor" />
      ))}
      <Post id={id} place="subject" />
      {isSignedIn && (
        <Composer
          name={`reply ${id}`}
          target={{ replyToId: id }}
          prompt="Write your reply"
          action="Reply"
          onSubmit={async (name) => (await drafts.send(name)) && toast("Your reply was sent.")}
        />
      )}
      <Paged
        query={RepliesDocument}
        variables={{ id }}
        select={({ node }) => (node?.__typename === "Post" ? node.replies : null)}
        empty={<p className="ending">No replies yet.</p>}
      >
        {({ node }) => <Post key={node.id} id={node.id} place="reply" />}
      </Paged>
    </>
  );
}
