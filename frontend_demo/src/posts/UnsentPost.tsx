import { useReactiveVar } from "@apollo/client/react";
import { canRetry } from "../api/errors";
import { Avatar, Name } from "../components/Identity";
import { useSession, useViewer } from "../Session";
import { plural } from "../text";
import { openComposer, Refusal } from "./Composer";
import type { Draft } from "./Drafts";
import { PostText } from "./PostText";

type Props = { name: string; draft: Draft; send?: (name: string) => unknown };

export function UnsentPost({ name, draft, send }: Props) {
  const { drafts } = useSession();
  const user = useViewer()?.user;
  const attempt = useReactiveVar(drafts.attempts)[draft.idempotencyKey];
  const { text, media, idempotencyKey, ...target } = draft;
  const edit = () =>
    openComposer("Edit draft", { name, target, prompt: "Your post", action: "Post" });
  return (
    <article className="post unsent">
      <header className="byline">
        {user && (
          <span>
            <Avatar user={user} />
            <Name user={user} />
          </span>
        )}
      </header>
      <PostText text={text} />
      {media.length > 0 && <p className="context">With {plural(media.length, "image")}</p>}
      {attempt?.isSending ? (
        <footer className="context">Sending…</footer>
      ) : (
        <footer className="buttons">
          {attempt ? <Refusal error={attempt.error} /> : <p className="context">Not sent yet.</p>}
          <button type="button" className="button" onClick={() => drafts.discard(name)}>
            Discard
          </button>
          <button type="button" className="button" onClick={edit}>
            Edit
          </button>
          {send && canRetry(attempt?.error) && (
            <button type="button" className="button primary" onClick={() => send(name)}>
              Try again
            </button>
          )}
        </footer>
      )}
    </article>
  );
}
