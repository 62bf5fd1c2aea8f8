import { Heart, MessageCircle, Quote as QuoteIcon, Repeat2, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { askFirst } from "../components/Dialog";
import { toastError } from "../components/Toast";
import { DeletePostDocument, type FullPostFragment } from "../generated/graphql";
import { onceSignedIn } from "../navigation";
import { useSession } from "../Session";
import { compactNumber } from "../text";
import { openComposer } from "./Composer";
import { markDeleted } from "./deleted";
import { Quote } from "./PostBody";
import { useReaction } from "./reactions";

export function PostActions({ post }: { post: FullPostFragment }) {
  const { account, client } = useSession();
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
      target: { quoteOfId: id },
      prompt: "Add your thoughts",
      action: "Post",
      about,
    });
  const remove = () =>
    askFirst({
      title: "Delete this post?",
      detail: "It goes from every timeline and from search. This can’t be undone.",
      action: "Delete",
      act: () =>
        client
          .mutate({ mutation: DeletePostDocument, variables: { id } })
          .then(() => markDeleted(id), toastError),
    });

  return (
    <footer className="actions">
      <Action label="Reply" icon={<MessageCircle />} count={post.replyCount} act={reply} />
      <Action
        label="Repost"
        icon={<Repeat2 />}
        disabled={post.author.isProtected && !repost.isOn}
        {...repost}
      />
      <Action label="Like" icon={<Heart />} {...like} />
      <Action label="Quote" icon={<QuoteIcon />} act={quote} />
      {account === post.author.id && <Action label="Delete" icon={<Trash2 />} act={remove} />}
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
