import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { errorMessage } from "../api/errors";
import type { PagingFragment } from "../generated/graphql";
import { Unloaded } from "./States";

// Far enough below the window that the next page is usually there before the reader is.
const LOOKAHEAD = "0px 0px 1200px 0px";

export type PagedQuery = {
  error?: unknown;
  refetch(): Promise<unknown>;
  fetchMore(options: { variables: { after: string | null } }): Promise<unknown>;
};

type Props<Edge> = {
  query: PagedQuery;
  /** Undefined until it has loaded; null if it is hidden from the viewer. */
  connection: { edges: Edge[]; pageInfo: PagingFragment } | null | undefined;
  empty: ReactNode;
  hidden?: ReactNode;
  children: (edge: Edge) => ReactNode;
};

/** A connection as an endless list, with its loading, error and empty states. */
export function Paged<Edge>({ query, connection, empty, hidden, children }: Props<Edge>) {
  if (connection === undefined) return <Unloaded query={query} />;
  if (connection === null) return hidden ?? empty;
  const { hasNextPage, endCursor } = connection.pageInfo;
  return (
    <>
      {connection.edges.map(children)}
      {hasNextPage ? (
        <LoadMore
          key={endCursor}
          load={() => query.fetchMore({ variables: { after: endCursor } })}
        />
      ) : (
        connection.edges.length === 0 && empty
      )}
    </>
  );
}

/** Loads one page when it comes near the window. Give it the page's cursor as its `key`. */
export function LoadMore({ load }: { load: () => Promise<unknown> }) {
  const marker = useRef<HTMLDivElement>(null);
  const [error, setError] = useState<unknown>();
  const start = useEffectEvent(() => load().catch(setError));

  useEffect(() => {
    if (error || !marker.current) return;
    const observer = new IntersectionObserver(
      (entries) => {
        if (!entries.some((entry) => entry.isIntersecting)) return;
        observer.disconnect();
        start();
      },
      { rootMargin: LOOKAHEAD },
    );
    observer.observe(marker.current);
    return () => observer.disconnect();
  }, [error]);

  if (!error)
    return <div ref={marker} className="skeleton" role="status" aria-label="Loading more" />;
  return (
    <div className="notice" role="alert">
      <p>{errorMessage(error)}</p>
      <button type="button" className="button" onClick={() => setError(undefined)}>
        Try again
      </button>
    </div>
  );
}
