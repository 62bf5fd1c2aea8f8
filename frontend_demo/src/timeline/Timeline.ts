// Keeps a feed current: pages, then the stream from their cursor.
import { type ApolloClient, makeVar } from "@apollo/client";
import { concatMap, defer, ignoreElements, map, repeat, take, tap, timer } from "rxjs";
import { polls, refresh } from "../api/freshness";
import { persist, subscribe } from "../api/streams";
import {
  type EntryFragment,
  TimelineDocument,
  TimelineEventsDocument,
  type TimelineEventsSubscription,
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
// A rebuilt cache resets every client at once.
const RESET_SPREAD_MS = 500;

type Reader = { account: string | null; client: ApolloClient; drafts: Drafts };
type Status = {
  /** Missing means that the feed does not exist, or is closed to the viewer. */
  pages: "awaited" | "loaded" | "missing";
  connection: "connecting" | "live" | "reconnecting";
  /** Why the pages could not be read. */
  error?: unknown;
};

export class Timeline {
  readonly state = makeVar(EMPTY);
  readonly status = makeVar<Status>({ pages: "awaited", connection: "connecting" });
  readonly readerIsAtTop = makeVar(true);
  /** What never changes about each post that has been here. The rest is in the cache. */
  readonly entries = new Map<string, { cursor: string; replyToId: string | null }>();

  constructor(
    private readonly reader: Reader,
    readonly feed: string,
    private readonly pageSize = 20,
    /** Pages are read at least down to this post, within `PAGES_RELOADED`. */
    private readonly downTo?: string,
  ) {}

  /** Runs until the function that it returns is called. */
  follow() {
    const running = defer(() => this.reload())
      .pipe(
        tap({ error: (error) => this.report({ error, connection: "reconnecting" }) }),
        concatMap((since) => (since ? this.events(since) : polls.pipe(take(1), ignoreElements()))),
        persist(),
        repeat({ delay: () => timer(Math.random() * RESET_SPREAD_MS) }),
      )
      .subscribe((event) => this.apply(event));
    return () => running.unsubscribe();
  }

  async loadMore() {
    const after = this.state().next;
    const page = after && (await this.fetchPage(after));
    if (page) this.update((state) => (state.next === after ? withPage(state, page) : state));
  }

  setReaderAtTop(isAtTop: boolean) {
    this.readerIsAtTop(isAtTop);
    if (isAtTop && this.state().waiting.size)
      this.update((state) => ({ ...state, waiting: new Set() }));
  }

  /** Sends a draft that belongs here, and shows the post without waiting for its echo. */
  async send(name: string) {
    const entry = (await this.reader.drafts.send(name))?.edge;
    if (entry) this.add(entry);
    return entry?.node;
  }

  /** Resolves to the cursor for the stream, unless the feed is missing. */
  private async reload() {
    const oldest = [...this.state().ids, this.downTo].sort()[0];
    // A thread shows its oldest posts at the top.
    const needsOldest = () => this.feed.startsWith("conversation:") || !this.readerIsAtTop();
    const first = await this.fetchPage(null);
    const pages: Page[] = [];
    for (let page = first; page; page = await this.fetchPage(page.next)) {
      pages.push(page);
      const hasPlace = !oldest || !needsOldest() || page.posts.some(({ id }) => id <= oldest);
      if (hasPlace || !page.next || pages.length === PAGES_RELOADED) break;
    }
    this.update((state) => restarted(state, pages, !this.readerIsAtTop()));
    this.report({ pages: first ? "loaded" : "missing", error: undefined });
    return first?.liveCursor;
  }

  private async fetchPage(after: string | null) {
    const { data } = await this.reader.client.query({
      query: TimelineDocument,
      variables: { feed: this.feed, first: this.pageSize, after },
      fetchPolicy: "network-only",
    });
    if (!data?.timeline) return null;
    const { edges, pageInfo, liveCursor } = data.timeline;
    const next = pageInfo.hasNextPage ? pageInfo.endCursor : null;
    this.note(edges);
    return { posts: edges.map(({ node }) => node), next, liveCursor };
  }

  /** Ends after a reset, and fails when resuming cannot help. Either way, pages come next. */
  private events(since: string) {
    const onLive = (isLive: boolean) => {
      // During a drop, more than this feed may have changed.
      if (isLive && this.status().connection === "reconnecting") refresh();
      this.report({ connection: isLive ? "live" : "reconnecting" });
    };
    const variables = { feed: this.feed, since };
    return subscribe(this.reader.client, TimelineEventsDocument, variables, { onLive }).pipe(
      map((data) => data?.timelineEvents),
    );
  }

  /** `PostChanged` needs nothing here: the cache has taken in the new post. */
  private apply(event: TimelineEventsSubscription["timelineEvents"] | undefined) {
    if (event?.__typename === "PostAdded") {
      this.add(event.edge);
    } else if (event?.__typename === "TimelineReset") {
      // What resets a feed, such as a block, changes the rest of the screen too.
      refresh();
    } else if (event?.__typename === "PostRemoved") {
      if (event.reason === "DELETED") markDeleted(event.postId);
      this.update((state) => withoutPost(state, event.postId));
    }
  }

  private add(entry: EntryFragment) {
    const { id, author } = entry.node;
    const isNews = author.id !== this.reader.account;
    this.note([entry]);
    this.update((state) => withPost(state, id, isNews && !this.readerIsAtTop()));
  }

  private note(entries: EntryFragment[]) {
    for (const { cursor, node } of entries)
      this.entries.set(node.id, { cursor, replyToId: node.replyToId });
    this.reader.drafts.settle(entries.map(({ node }) => node));
  }

  private report(change: Partial<Status>) {
    this.status({ ...this.status(), ...change });
  }

  private update(change: (state: TimelineState) => TimelineState) {
    this.state(change(this.state()));
  }
}
