// The read marker: where the reader stopped in a feed, on whichever device.
import type { ApolloClient } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";
import { useEffect, useState } from "react";
import { markRead } from "../api/changes";
import { usePageIsSeen } from "../api/freshness";
import { MarkReadDocument, OldestUnreadDocument, ReadMarkerDocument } from "../generated/graphql";
import { useSession } from "../Session";
import type { Timeline } from "./Timeline";

// A post counts as read once it has been on top for this long. It also spares the rate limit.
const GLANCE_MS = 2000;

type Unread = { count: number; oldestId: string };
// Found once for each timeline, so that the line stays put while the marker moves on.
const found = new WeakMap<Timeline, Promise<Unread | null>>();

/** Moves the marker up to `newestId` while that is in view. Returns what was unread at first. */
export function useReadMarker(timeline: Timeline, newestId: string | undefined) {
  const { client, isSignedIn } = useSession();
  const { feed } = timeline;
  const isAtTop = useReactiveVar(timeline.readerIsAtTop);
  const isWatched = usePageIsSeen() && isAtTop;
  const [unread, setUnread] = useState<Unread | null>();
  const cursor = unread !== undefined && newestId && timeline.entries.get(newestId)?.cursor;

  useEffect(() => {
    if (!isSignedIn) return;
    const search = found.get(timeline) ?? findUnread(client, timeline.feed).catch(() => null);
    found.set(timeline, search);
    search.then(setUnread);
  }, [client, isSignedIn, timeline]);

  useEffect(() => {
    if (!cursor || !isWatched) return;
    const mark = () => markRead(client, MarkReadDocument, { feed, cursor });
    const glance = setTimeout(mark, GLANCE_MS);
    return () => clearTimeout(glance);
  }, [client, feed, cursor, isWatched]);

  return unread;
}

async function findUnread(client: ApolloClient, feed: string) {
  const fetchPolicy = "no-cache";
  const own = await client.query({ query: ReadMarkerDocument, variables: { feed }, fetchPolicy });
  const marker = own.data?.viewer?.readMarker;
  if (!marker?.cursor || !marker.unreadCount) return null;
  const variables = { feed, before: marker.cursor };
  const { data } = await client.query({ query: OldestUnreadDocument, variables, fetchPolicy });
  const oldest = data?.timeline?.edges[0];
  return oldest ? { count: marker.unreadCount, oldestId: oldest.node.id } : null;
}
