import { Ellipsis, Heart, MessageCircle, Quote as QuoteIcon, Repeat2 } from "lucide-react";
import type { ReactNode } from "react";
import { openDialog } from "../components/Dialog";
import type { FullPostFragment } from "../generated/graphql";
import { onceSignedIn } from "../navigation";
import { compactNumber } from "../text";
import { openComposer } from "./Composer";
import { Quote } from "./PostBody";
import { PostMenu } from "./PostMenu";
import { useReaction } from "./reactions";

export function PostActions({ post }: { post: FullPostFragment }) {
  const { id } = post;
  const repost = useReaction("repost", post);
  const like = useReaction("like", post);
  const about = <Quote post={post} />;

  const reply = () =>
    openComposer("Reply", {
      name: `reply ${id}`,
      target: { replyToId: id },
      prompt: "Write your reply",
      action: "Reply",
      about,
    });
  const quote = () =>
    openComposer("Quote", {
      name: `quote ${id}`,
      target: { quoteOfId: id, groupKey: post.group?.viewerRole ? post.group.key : undefined },
      prompt: "Add your thoughts",
      action: "Post",
      about,
    });
  const more = () => openDialog("This post", <PostMenu id={id} conversation={post.conversation} />);

  return (
    <footer className="actions">
      <Action label="Reply" icon={<MessageCircle />} count={post.replyCount} act={reply} />
      <Action
        label="Repost"
        icon={<Repeat2 />}
        disabled={(post.author.isProtected || !!post.group || post.isHidden) && !repost.isOn}
        {...repost}
      />
      <Action label="Like" icon={<Heart />} {...like} />
      <Action label="Quote" icon={<QuoteIcon />} act={quote} />
      <Action label="More" icon={<Ellipsis />} act={more} />
    </footer>
  );
}

type ActionProps = {
  label: string;
  icon: ReactNode;
  count?: number;
  isOn?: boolean;
  disabled?: boolean;
  act: () => void;
};

function Action({ label, icon, count, isOn, disabled, act }: ActionProps) {
  return (
    <button
      type="button"
      title={label}
      aria-pressed={isOn}
      disabled={disabled}
      onClick={onceSignedIn(act)}
    >
      {icon}
      <span className="visually-hidden">{label}</span> {count ? compactNumber(count) : null}
    </button>
  );
}
