// A connection as an endless list. It is read from the server when it opens, and again at each
// refresh, as far down as the reader has come.
import type { TypedDocumentNode } from "@apollo/client";
import { useApolloClient, useReactiveVar } from "@apollo/client/react";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { type Observable, of } from "rxjs";
import { refreshes, useEach } from "../api/freshness";
import type { PagingFragment } from "../generated/graphql";
import { soughtPlace } from "../place";
import { Failure, Outdated, Unloaded } from "./States";

// Far enough below the window that the next page is usually there before the reader is.
const LOOKAHEAD = "0px 0px 1200px 0px";
const PAGE_SIZE = 20;
const LARGEST_PAGE = 100;
const opening = of(null);

type Connection<Edge> = { edges: Edge[]; pageInfo: PagingFragment };
type Window = { first?: number | null; after?: string | null };

type Props<Data, Variables, Edge> = {
  query: TypedDocumentNode<Data, Variables>;
  variables: NoInfer<Omit<Variables, keyof Window>>;
  /** Finds the connection in the answer. None means that it is hidden from the viewer. */
  select: (data: NoInfer<Data>) => Connection<Edge> | null | undefined;
  /** When to read it again, if not just at every refresh. */
  moments?: Observable<unknown>;
  /** Changes which rows are shown. */
  arrange?: (edges: NoInfer<Edge>[]) => NoInfer<Edge>[];
  empty: ReactNode;
  hidden?: ReactNode;
  children: (edge: NoInfer<Edge>, position: number) => ReactNode;
};

export function Paged<Data, Variables extends Window, Edge>(props: Props<Data, Variables, Edge>) {
  return <Pages key={JSON.stringify(props.variables)} {...props} />;
}

function Pages<Data, Variables extends Window, Edge>(props: Props<Data, Variables, Edge>) {
  const { query, variables, select, arrange, empty, hidden, children } = props;
  const client = useApolloClient();
  const [{ held, error }, setState] = useState<{ held?: Connection<Edge> | null; error?: unknown }>(
    {},
  );
  const latestReload = useRef(0);

  async function read(above: Connection<Edge> | null, count: number) {
    const { data } = await client.query({
      query: query as TypedDocumentNode<Data>,
      variables: {
        ...variables,
        first: Math.min(count, LARGEST_PAGE),
        after: above?.pageInfo.endCursor,
      },
      fetchPolicy: "network-only",
    });
    const page = data && select(data as Data);
    return page ? { ...page, edges: [...(above?.edges ?? []), ...page.edges] } : null;
  }

  async function reload() {
    const turn = ++latestReload.current;
    const count = Math.max(held?.edges.length ?? 0, PAGE_SIZE);
    try {
      let fresh = await read(null, count);
      while (fresh?.pageInfo.hasNextPage && fresh.edges.length < count)
        fresh = await read(fresh, count - fresh.edges.length);
      if (turn === latestReload.current) setState({ held: fresh });
    } catch (error) {
      if (turn === latestReload.current) setState((state) => ({ ...state, error }));
    }
  }
  useEach(opening, reload);
  useEach(props.moments ?? refreshes, reload);

  if (held === undefined) return <Unloaded error={error} retry={reload} />;
  const edges = held && (arrange?.(held.edges) ?? held.edges);
  if (error && !edges?.length) return <Failure error={error} retry={reload} />;
  if (!held || !edges) return hidden ?? empty;

  async function loadMore() {
    const longer = await read(held ?? null, PAGE_SIZE);
    setState((state) => (state.held === held ? { ...state, held: longer } : state));
  }
  return (
    <>
      <Outdated error={error} retry={reload} />
      {edges.map(children)}
      {held.pageInfo.hasNextPage ? (
        <LoadMore after={held} load={loadMore} />
      ) : (
        edges.length === 0 && empty
      )}
    </>
  );
}

/** Loads one page when it comes near the window, and again whenever `after` has changed. */
export function LoadMore({ after, load }: { after: unknown; load: () => Promise<unknown> }) {
  const marker = useRef<HTMLDivElement>(null);
  const [error, setError] = useState<unknown>();
  const isEager = !!useReactiveVar(soughtPlace)?.rows.length;
  const start = useEffectEvent(() => load().catch(setError));

  useEffect(() => {
    if (error || !marker.current) return;
    const observer = new IntersectionObserver(
      (entries) => {
        if (!isEager && !entries.some((entry) => entry.isIntersecting)) return;
        observer.disconnect();
        start();
      },
      { rootMargin: LOOKAHEAD },
    );
    observer.observe(marker.current);
    return () => observer.disconnect();
  }, [error, after, isEager]);

  if (error) return <Failure error={error} retry={() => setError(undefined)} />;
  return <div ref={marker} className="skeleton" role="status" aria-label="Loading more" />;
}
