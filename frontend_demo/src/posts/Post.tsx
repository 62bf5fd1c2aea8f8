import { useFragment } from "@apollo/client/react";
import { Repeat2 } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { nameOf } from "../components/Identity";
import { PostOrRepostFragmentDoc } from "../generated/graphql";
import { groupPath, postPath, profilePath } from "../navigation";
import { plural } from "../text";
import { useDeletedIds } from "./deleted";
import { PostActions } from "./PostActions";
import { Byline, Gallery, Quote } from "./PostBody";
import { PostText, type Range } from "./PostText";
import { Time } from "./Time";

const DEEPEST_INDENT = 2;

type Props = {
  id: string;
  highlights?: Range[];
  /** Its place in a thread, if it is shown in one. */
  place?: "ancestor" | "subject" | "reply";
  /** How many replies lie between it and the post that the thread is open at. */
  depth?: number;
};

/** Reads the post from the cache, so a like shows wherever the post does. */
export const Post = memo(function Post({ id, highlights, place, depth = 0 }: Props) {
  const deletedIds = useDeletedIds();
  const { data: entry, complete } = useFragment({
    fragment: PostOrRepostFragmentDoc,
    fragmentName: "PostOrRepost",
    from: { __typename: "Post", id },
  });
  if (!complete) return null;
  const post = entry.repostOf ?? entry;
  if (deletedIds.has(id) || deletedIds.has(post.id)) return null;
  const parent = post.replyTo?.author;

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the keyboard's way in is the link on the time
    <article
      className="post"
      data-id={id}
      tabIndex={-1}
      data-original={post.id}
      data-place={place}
      data-depth={Math.min(depth, DEEPEST_INDENT)}
      data-path={postPath(post.id)}
      onClick={openThread}
    >
      {entry.repostOf && (
        <Link href={profilePath(entry.author.handle)} className="reposter">
          <Repeat2 />{" "}
          <span>
            <bdi>{nameOf(entry.author)}</bdi> reposted
          </span>
        </Link>
      )}
      <Byline post={post} />
      {post.group &&
        !post.replyToId &&
        !location.pathname.startsWith(groupPath(post.group.key)) && (
          <p className="context">
            In <Link href={groupPath(post.group.key)}>{post.group.name}</Link>
          </p>
        )}
      {post.isHidden && <p className="context error">Hidden from everyone but you</p>}
      {post.replyToId && (!place || depth > DEEPEST_INDENT) && (
        <p className="context">
          Replying to{" "}
          {parent ? (
            <Link href={postPath(post.replyToId)}>@{parent.handle}</Link>
          ) : (
            "a post that isn’t available"
          )}
        </p>
      )}
      <PostText text={post.text} entities={post.entities} highlights={highlights} />
      <Gallery post={post} />
      {post.quoteOf && !deletedIds.has(post.quoteOf.id) ? (
        <Quote post={post.quoteOf} />
      ) : (
        post.quoteOfId && <p className="quote context">The quoted post isn’t available.</p>
      )}
      {place === "subject" && (
        <p className="context">
          <Time value={post.createdAt} exact />
          {post.likeCount > 0 && (
            <>
              {" · "}
              <Link href={`${postPath(id)}/likes`}>{plural(post.likeCount, "like")}</Link>
            </>
          )}
        </p>
      )}
      <PostActions post={post} />
    </article>
  );
});

/** A click on a post or a quote opens its thread, unless it was on a control or selected text. */
function openThread({ target }: React.MouseEvent) {
  const path = (target as Element).closest<HTMLElement>("a, button, [data-path]")?.dataset.path;
  if (path && path !== location.pathname && getSelection()?.isCollapsed) navigate(path);
}
