import { useId, useState } from "react";
import { errorMessage } from "../api/errors";
import { Avatar } from "../components/Identity";
import { useSession, useViewer } from "../Session";
import { graphemes, languageOf } from "../text";
import type { Draft } from "../timeline/state";

const MAX_CHARACTERS = 280;

type Props = {
  /** Composers with the same name keep the same unsent text. */
  name: string;
  prompt: string;
  action: string;
  /** The text is cleared once this succeeds, and kept if it fails. */
  onSubmit: (draft: Draft) => Promise<unknown> | undefined;
};

/** Each wording has a key of its own, so sending it again cannot post it twice. */
function draftOf(text: string): Draft {
  // `crypto.randomUUID` is missing from pages served over plain HTTP.
  return { text, idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-") };
}

export function Composer({ name, prompt, action, onSubmit }: Props) {
  const viewer = useViewer();
  const counterId = useId();
  const { typed } = useSession();
  const [draft, setDraft] = useState(() => typed.get(name) ?? draftOf(""));
  const [status, setStatus] = useState<{ isBusy?: boolean; error?: unknown }>({});
  const text = draft.text.trim();
  const remaining = MAX_CHARACTERS - graphemes(text).length;
  const canSend = text !== "" && remaining >= 0 && !status.isBusy;

  function edit(wording: string) {
    const edited = draftOf(wording);
    typed.set(name, edited);
    setDraft(edited);
  }

  async function send(event: React.SyntheticEvent) {
    event.preventDefault();
    if (!canSend) return;
    setStatus({ isBusy: true });
    try {
      await onSubmit({ ...draft, text });
      edit("");
      setStatus({});
    } catch (error) {
      setStatus({ error });
    }
  }

  function sendOnShortcut(event: React.KeyboardEvent) {
    // An IME's Enter picks a candidate. Safari ends the composition first, and tells only by 229.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send(event);
  }

  return (
    <form className="composer" onSubmit={send}>
      {viewer && <Avatar user={viewer.user} />}
      <textarea
        aria-label={prompt}
        aria-describedby={counterId}
        aria-keyshortcuts="Control+Enter Meta+Enter"
        placeholder={prompt}
        dir="auto"
        lang={languageOf(text)}
        value={draft.text}
        readOnly={status.isBusy}
        onChange={(event) => edit(event.target.value)}
        onKeyDown={sendOnShortcut}
      />
      <footer>
        {!!status.error && (
          <p className="error" role="alert">
            {errorMessage(status.error)}
          </p>
        )}
        <span id={counterId} className={remaining < 0 ? "counter error" : "counter"}>
          {remaining}
          <span className="visually-hidden"> characters left</span>
        </span>
        <button type="submit" className="button primary" aria-disabled={!canSend}>
          {action}
        </button>
      </footer>
    </form>
  );
}
