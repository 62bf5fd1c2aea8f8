import { useApolloClient } from "@apollo/client/react";
import { Heart, MessageCircle, Quote as QuoteIcon, Repeat2, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Confirm, Dialog } from "../components/Dialog";
import { toast, toastError } from "../components/Toast";
import { DeletePostDocument, type FullPostFragment } from "../generated/graphql";
import { onceSignedIn } from "../navigation";
import { useViewer } from "../Session";
import { compactNumber } from "../text";
import { Composer } from "./Composer";
import { markDeleted } from "./deleted";
import { publish, toggleLike, toggleRepost } from "./mutations";
import { Quote } from "./PostBody";

export function PostActions({ post }: { post: FullPostFragment }) {
  const client = useApolloClient();
  const isOwn = useViewer()?.user.id === post.author.id;
  const [dialog, setDialog] = useState<"Reply" | "Quote" | "Delete">();
  const closeDialog = () => setDialog(undefined);

  function remove() {
    client
      .mutate({ mutation: DeletePostDocument, variables: { id: post.id } })
      .then(() => markDeleted(post.id), toastError);
  }

  return (
    <footer className="actions">
      <Action
        label="Reply"
        icon={<MessageCircle />}
        count={post.replyCount}
        act={() => setDialog("Reply")}
      />
      <Action
        label="Repost"
        icon={<Repeat2 />}
        count={post.repostCount}
        isOn={post.viewerHasReposted}
        disabled={post.author.isProtected && !post.viewerHasReposted}
        act={() => toggleRepost(client, post).catch(toastError)}
      />
      <Action
        label="Like"
        icon={<Heart />}
        count={post.likeCount}
        isOn={post.viewerHasLiked}
        act={() => toggleLike(client, post).catch(toastError)}
      />
      <Action label="Quote" icon={<QuoteIcon />} act={() => setDialog("Quote")} />
      {isOwn && <Action label="Delete" icon={<Trash2 />} act={() => setDialog("Delete")} />}

      {dialog === "Delete" && (
        <Confirm title="Delete this post?" action="Delete" onConfirm={remove} onClose={closeDialog}>
          It goes from every timeline and from search. This can’t be undone.
        </Confirm>
      )}
      {(dialog === "Reply" || dialog === "Quote") && (
        <Dialog title={dialog} onClose={closeDialog}>
          {(close) => (
            <>
              <Quote post={post} />
              <Composer
                name={`${dialog} ${post.id}`}
                prompt={dialog === "Reply" ? "Write your reply" : "Add your thoughts"}
                action={dialog === "Reply" ? "Reply" : "Post"}
                onSubmit={async (draft) => {
                  await publish(client, {
                    ...draft,
                    [dialog === "Reply" ? "replyToId" : "quoteOfId"]: post.id,
                  });
                  close();
                  toast("Your post was sent.");
                }}
              />
            </>
          )}
        </Dialog>
      )}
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
