// Everything that a person has written and not yet sent. It is kept in the browser until it is sent
// or discarded, through reloads and ended sessions.
import { type ApolloClient, makeVar } from "@apollo/client";
import { edited } from "../api/changes";
import { CreatePostDocument, type MediaInput, UpdatePostDocument } from "../generated/graphql";

type Content = { text: string; media: MediaInput[] };
/** Where a post is to go, or which post it is to replace. */
export type Target = {
  replyToId?: string;
  quoteOfId?: string;
  groupKey?: string;
  editedId?: string;
  /** What that post held when the edit began. */
  initial?: Content;
};
export type Draft = Target & Content & { idempotencyKey: string };
type Attempt = { isSending: boolean; error?: unknown };

/** Starts the names of posts that have left their composer, and wait in the timeline. */
export const OUTBOX = "outbox ";

export class Drafts {
  /** By name. Composers with the same name share a draft. */
  readonly all = makeVar<Record<string, Draft>>({});
  /** By idempotency key, so an edit clears the error of the wording before. */
  readonly attempts = makeVar<Record<string, Attempt>>({});
  private readonly prefix: string;

  constructor(
    account: string | null,
    private readonly client: ApolloClient,
  ) {
    this.prefix = `fanline.draft.${account}.`;
    this.read();
  }

  /** Keeps up with other tabs, until the function that it returns is called. */
  follow() {
    addEventListener("storage", this.read);
    return () => removeEventListener("storage", this.read);
  }

  /** Each wording has a key of its own, so sending it again cannot post it twice. */
  write(name: string, content: Omit<Draft, "idempotencyKey">) {
    if (!content.text && !content.media.length && !content.editedId) return this.discard(name);
    // `crypto.randomUUID` is missing from pages served over plain HTTP.
    const idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.keep(name, { ...content, idempotencyKey });
  }

  discard(...names: string[]) {
    for (const name of names) localStorage.removeItem(this.prefix + name);
    if (names.length) this.read();
  }

  /** A new post comes back as `edge`. After a failure nothing does, and `attempts` says why. */
  async send(name: string) {
    const draft = this.all()[name];
    if (!draft) return;
    const note = (attempt: Attempt) =>
      this.attempts({ ...this.attempts(), [draft.idempotencyKey]: attempt });
    note({ isSending: true });
    try {
      const sent = await this.publish({ ...draft, text: draft.text.trim() });
      this.settle([draft]);
      return sent;
    } catch (error) {
      note({ isSending: false, error });
    }
  }

  /** Frees the composer at once, and returns the draft's new name. */
  moveToOutbox(name: string) {
    const draft = this.all()[name];
    const moved = `${OUTBOX}${Date.now()}`;
    if (draft) this.keep(moved, draft);
    this.discard(name);
    return moved;
  }

  /** Forgets the drafts of posts that have turned up, even if their responses never did. */
  settle(posts: { idempotencyKey: string | null }[]) {
    const keys = new Set(posts.map((post) => post.idempotencyKey));
    const sent = Object.entries(this.all()).filter(([, draft]) => keys.has(draft.idempotencyKey));
    this.discard(...sent.map(([name]) => name));
  }

  private async publish({ editedId, initial, ...input }: Draft) {
    if (!editedId) {
      const { data } = await this.client.mutate({
        mutation: CreatePostDocument,
        variables: { input },
      });
      return { edge: data?.createPost.edge };
    }
    const { text, media } = input;
    const changes = edited({ text, media }, { ...initial, text: initial?.text.trim() });
    const variables = { input: { postId: editedId, ...changes } };
    await this.client.mutate({ mutation: UpdatePostDocument, variables });
    return {};
  }

  private keep(name: string, draft: Draft) {
    this.all({ ...this.all(), [name]: draft });
    localStorage.setItem(this.prefix + name, JSON.stringify(draft));
  }

  private read = () => {
    const own = Object.entries(localStorage).filter(([key]) => key.startsWith(this.prefix));
    this.all(
      Object.fromEntries(
        own.map(([key, json]) => [key.slice(this.prefix.length), JSON.parse(json)]),
      ),
    );
  };
}
