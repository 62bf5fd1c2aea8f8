import { useReactiveVar } from "@apollo/client/react";
import { ImagePlus, X } from "lucide-react";
import { type ReactNode, useId } from "react";
import { errorField, labelledMessage } from "../api/errors";
import { closeDialog, openDialog } from "../components/Dialog";
import { Avatar } from "../components/Identity";
import { toast } from "../components/Toast";
import type { MediaInput } from "../generated/graphql";
import { usePostLimits, useSession, useViewer } from "../Session";
import { graphemes, languageOf } from "../text";
import type { Draft, Target } from "./Drafts";

type Props = {
  /** The name of its draft. */
  name: string;
  target?: Target;
  prompt: string;
  action: string;
  /** Sends the draft. */
  onSubmit: (name: string) => unknown;
};

export function Composer({ name, target, prompt, action, onSubmit }: Props) {
  const viewer = useViewer();
  const limits = usePostLimits();
  const counterId = useId();
  const { drafts } = useSession();
  const draft = useReactiveVar(drafts.all)[name] ?? {
    ...target,
    text: "",
    media: [],
    ...target?.initial,
    idempotencyKey: "",
  };
  const attempt = useReactiveVar(drafts.attempts)[draft.idempotencyKey];
  const text = draft.text.trim();
  const remaining = limits.length - graphemes(text).length;
  const isWritten = draft.idempotencyKey !== "" && (text !== "" || draft.media.length > 0);
  const canSend = isWritten && remaining >= 0 && !attempt?.isSending;

  function edit(change: Partial<Draft>) {
    if (!attempt?.isSending) drafts.write(name, { ...draft, ...change });
  }

  function send(event: React.SyntheticEvent) {
    event.preventDefault();
    if (canSend) onSubmit(name);
  }

  function sendOnShortcut(event: React.KeyboardEvent<HTMLTextAreaElement>) {
    // An IME's Enter picks a candidate. Safari ends the composition first, and tells only by 229.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.currentTarget.form?.requestSubmit();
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
        readOnly={attempt?.isSending}
        onChange={(event) => edit({ text: event.target.value })}
        onKeyDown={sendOnShortcut}
      />
      <Images images={draft.media} onChange={(media) => edit({ media })} />
      <Refusal error={attempt?.error} />
      <footer>
        <button
          type="button"
          className="icon-button"
          title="Add an image"
          aria-label="Add an image"
          disabled={draft.media.length >= limits.media}
          onClick={() => edit({ media: [...draft.media, { url: "" }] })}
        >
          <ImagePlus />
        </button>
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

/** Fanline stores no files, so an image is the address of one. */
function Images({
  images,
  onChange,
}: {
  images: MediaInput[];
  onChange: (images: MediaInput[]) => void;
}) {
  return images.map((image, position) => (
    <fieldset key={position} className="field image" aria-label={`Image ${position + 1}`}>
      <input
        type="url"
        required
        pattern="[Hh][Tt][Tt][Pp][Ss]?://.+"
        aria-label="Image address"
        placeholder="https://…"
        value={image.url}
        onChange={({ target }) =>
          onChange(images.with(position, { url: target.value, altText: image.altText }))
        }
      />
      <button
        type="button"
        className="icon-button"
        aria-label="Remove image"
        onClick={() => onChange(images.toSpliced(position, 1))}
      >
        <X />
      </button>
      <input
        aria-label="Image description"
        placeholder="Describe the image"
        value={image.altText ?? ""}
        onChange={({ target }) =>
          onChange(images.with(position, { ...image, altText: target.value }))
        }
      />
    </fieldset>
  ));
}

const LABELS: Record<string, string> = {
  url: "An image’s address",
  altText: "An image’s description",
};

export function Refusal({ error }: { error: unknown }) {
  if (!error) return null;
  const input = String(errorField(error)).split(".").at(-1) ?? "";
  return (
    <p className="error" role="alert">
      {labelledMessage(error, LABELS[input] ?? "A post")}
    </p>
  );
}

type DialogProps = Omit<Props, "onSubmit"> & { about?: ReactNode };

export function openComposer(title: string, props: DialogProps) {
  openDialog(title, <ComposerDialog {...props} />);
}

function ComposerDialog({ about, ...props }: DialogProps) {
  const { drafts } = useSession();
  const form = useId();
  async function send(name: string) {
    if (!(await drafts.send(name))) return;
    // By now the person may have closed this dialog, and opened another.
    if (document.getElementById(form)) closeDialog();
    toast(props.target?.editedId ? "Your post is changed." : "Your post was sent.");
  }
  return (
    <div id={form}>
      {about}
      <Composer {...props} onSubmit={send} />
    </div>
  );
}
