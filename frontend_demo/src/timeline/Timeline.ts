// Keeps a timeline current: pages, then the stream from their cursor.
import { type ApolloClient, makeVar } from "@apollo/client";
import { concatMap, defer, map, repeat, retry, tap, timer } from "rxjs";
import {
  HomeTimelineDocument,
  HomeTimelineEventsDocument,
  type HomeTimelineEventsSubscription,
  type PostOrRepostFragment,
} from "../generated/graphql";
import type { Drafts } from "../posts/Drafts";
import { markDeleted } from "../posts/deleted";
import {
  EMPTY,
  type Page,
  restarted,
  type TimelineState,
  withoutPost,
  withPage,
  withPost,
} from "./state";

// After a reset the reader keeps their place if it is within this many pages of the top.
const PAGES_RELOADED = 10;
const RETRY_MS = 3000;
// A rebuilt cache resets every client at once.
const RESET_SPREAD_MS = 500;

type Reader = { account: string | null; client: ApolloClient; drafts: Drafts };
type Status = {
  isLoaded: boolean;
  connection: "connecting" | "live" | "reconnecting";
  /** Why the pages could not be read. */
  error?: unknown;
};

export class Timeline {
  readonly state = makeVar(EMPTY);
  readonly status = makeVar<Status>({ isLoaded: false, connection: "connecting" });
  private readerIsAtTop = true;

  /** `onGap` is called after a reset or a drop, when more than this timeline may have changed. */
  constructor(
    private readonly reader: Reader,
    private readonly onGap = () => {},
  ) {}

  /** Runs until the function that it returns is called. */
  follow() {
    const running = defer(() => this.reload())
      .pipe(
        tap({ error: (error) => this.report({ error, connection: "reconnecting" }) }),
        concatMap((since) => this.events(since)),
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

  /** Sends a draft that belongs here, and shows the post without waiting for its echo. */
  async send(name: string) {
    const post = await this.reader.drafts.send(name);
    if (post) this.add(post);
    return post;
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
    this.report({ isLoaded: true, error: undefined });
    return first.liveCursor;
  }

  private async fetchPage(after: string | null) {
    const { data } = await this.reader.client.query({
      query: HomeTimelineDocument,
      variables: { after },
      fetchPolicy: "network-only",
    });
    if (!data?.homeTimeline) throw new Error("The server sent no timeline.");
    const { edges, pageInfo, liveCursor } = data.homeTimeline;
    const next = pageInfo.hasNextPage ? pageInfo.endCursor : null;
    const posts = edges.map(({ node }) => node);
    this.reader.drafts.settle(posts);
    return { posts, next, liveCursor };
  }

  /** Ends after a reset, and fails when resuming cannot help. Either way, pages come next. */
  private events(since: string) {
    const onLive = (isLive: boolean) => {
      if (isLive && this.status().connection === "reconnecting") this.onGap();
      this.report({ connection: isLive ? "live" : "reconnecting" });
    };
    return this.reader.client
      .subscribe({ query: HomeTimelineEventsDocument, variables: { since }, context: { onLive } })
      .pipe(
        map(({ data, error }) => {
          if (error) throw error;
          return data?.homeTimelineEvents;
        }),
      );
  }

  private apply(event: HomeTimelineEventsSubscription["homeTimelineEvents"] | undefined) {
    if (event?.__typename === "PostAdded") {
      this.add(event.edge.node);
    } else if (event?.__typename === "TimelineReset") {
      this.onGap();
    } else if (event?.__typename === "PostRemoved") {
      if (event.reason === "DELETED") markDeleted(event.postId);
      this.update((state) => withoutPost(state, event.postId));
    }
  }

  private add(post: PostOrRepostFragment) {
    const isNews = post.author.id !== this.reader.account;
    this.reader.drafts.settle([post]);
    this.update((state) => withPost(state, post.id, isNews && !this.readerIsAtTop));
  }

  private report(change: Partial<Status>) {
    this.status({ ...this.status(), ...change });
  }

  private update(change: (state: TimelineState) => TimelineState) {
    this.state(change(this.state()));
  }
}
