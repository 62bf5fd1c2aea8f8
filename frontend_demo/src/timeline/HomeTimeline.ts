// Keeps the home timeline current for a whole session: pages, then the stream from their cursor.
import { type ApolloClient, makeVar } from "@apollo/client";
import { concatMap, defer, map, repeat, retry, tap, timer } from "rxjs";
import {
  CreatePostDocument,
  HomeTimelineDocument,
  HomeTimelineEventsDocument,
  type HomeTimelineEventsSubscription,
} from "../generated/graphql";
import { markDeleted } from "../posts/deleted";
import {
  type Draft,
  EMPTY,
  type Page,
  restarted,
  type TimelineState,
  withoutDrafts,
  withoutPost,
  withPage,
  withPost,
} from "./state";

// After a reset the reader keeps their place if it is within this many pages of the top.
const PAGES_RELOADED = 10;
const RETRY_MS = 3000;
// A rebuilt cache resets every client at once.
const RESET_SPREAD_MS = 500;

export class HomeTimeline {
  readonly state = makeVar(EMPTY);
  readonly firstPage = makeVar<{ isLoaded: boolean; error?: unknown }>({ isLoaded: false });
  private readerIsAtTop = true;

  constructor(private readonly client: ApolloClient) {}

  /** Runs until the function that it returns is called. */
  follow() {
    const running = defer(() => this.reload())
      .pipe(
        concatMap((since) => this.events(since)),
        tap({ error: (error) => this.firstPage({ ...this.firstPage(), error }) }),
        retry({ delay: RETRY_MS }),
        repeat({ delay: () => timer(Math.random() * RESET_SPREAD_MS) }),
      )
      .subscribe((event) => this.apply(event));
    return () => running.unsubscribe();
  }

  async loadMore() {
    const after = this.state().next;
    if (!after) return;
    const page = await this.fetchPage(after);
    this.update((state) => (state.next === after ? withPage(state, page) : state));
  }

  setReaderAtTop(isAtTop: boolean) {
    this.readerIsAtTop = isAtTop;
    if (isAtTop && this.state().waiting.size)
      this.update((state) => ({ ...state, waiting: new Set() }));
  }

  /** Shows the draft at once. Its key makes it safe to send again, and matches it with its echo. */
  async send({ text, idempotencyKey }: Draft) {
    const draft = { text, idempotencyKey };
    this.discard(draft);
    this.update((state) => ({ ...state, drafts: [draft, ...state.drafts] }));
    try {
      const { data } = await this.client.mutate({
        mutation: CreatePostDocument,
        variables: { input: draft },
      });
      if (data) this.update((state) => withPost(state, data.createPost.post, false));
    } catch (error) {
      this.update((state) => ({
        ...state,
        drafts: state.drafts.map((held) => (held === draft ? { ...draft, error } : held)),
      }));
    }
  }

  discard(draft: Draft) {
    this.update((state) => withoutDrafts(state, [draft]));
  }

  private async reload() {
    const { ids } = this.state();
    const oldest = [...ids].sort()[0];
    const first = await this.fetchPage(null);
    const pages: Page[] = [first];
    for (let page = first; page.next && pages.length < PAGES_RELOADED; pages.push(page)) {
      if (this.readerIsAtTop || !oldest || page.posts.some(({ id }) => id <= oldest)) break;
      page = await this.fetchPage(page.next);
    }
    this.update((state) => restarted(state, pages, !this.readerIsAtTop));
    this.firstPage({ isLoaded: true });
    return first.liveCursor;
  }

  private async fetchPage(after: string | null) {
    const { data } = await this.client.query({
      query: HomeTimelineDocument,
      variables: { after },
      fetchPolicy: "network-only",
    });
    if (!data?.homeTimeline) throw new Error("The server sent no timeline.");
    const { edges, pageInfo, liveCursor } = data.homeTimeline;
    const next = pageInfo.hasNextPage ? pageInfo.endCursor : null;
    return { posts: edges.map(({ node }) => node), next, liveCursor };
  }

  /** Ends after a reset, and fails when resuming cannot help. Either way, pages come next. */
  private events(since: string) {
    return this.client.subscribe({ query: HomeTimelineEventsDocument, variables: { since } }).pipe(
      map(({ data, error }) => {
        if (error) throw error;
        return data?.homeTimelineEvents;
      }),
    );
  }

  private apply(event: HomeTimelineEventsSubscription["homeTimelineEvents"] | undefined) {
    if (event?.__typename === "PostAdded") {
      this.update((state) => withPost(state, event.edge.node, !this.readerIsAtTop));
    } else if (event?.__typename === "PostRemoved") {
      if (event.reason === "DELETED") markDeleted(event.postId);
      this.update((state) => withoutPost(state, event.postId));
    }
  }

  private update(change: (state: TimelineState) => TimelineState) {
    this.state(change(this.state()));
  }
}
