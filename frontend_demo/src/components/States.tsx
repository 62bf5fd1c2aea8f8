// What a screen shows in place of its content.
import { CloudOff, Feather } from "lucide-react";
import type { ReactNode } from "react";
import { errorMessage } from "../api/errors";

export function Loading() {
  return (
    <div role="status" aria-label="Loading">
      <div className="skeleton" />
      <div className="skeleton" />
      <div className="skeleton" />
    </div>
  );
}

type EmptyProps = { title: string; icon?: ReactNode; children?: ReactNode };

export function Empty({ title, icon = <Feather />, children }: EmptyProps) {
  return (
    <div className="notice">
      {icon}
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry?: () => Promise<unknown> }) {
  return (
    <div className="notice" role="alert">
      <CloudOff />
      <h2>That didn’t load</h2>
      <p>{errorMessage(error)}</p>
      {retry && (
        // A second failure comes back as `error`.
        <button type="button" className="button" onClick={() => retry().catch(() => {})}>
          Try again
        </button>
      )}
    </div>
  );
}

/** For a query that has no data yet. */
export function Unloaded({ query }: { query: { error?: unknown; refetch(): Promise<unknown> } }) {
  return query.error ? <Failure error={query.error} retry={() => query.refetch()} /> : <Loading />;
}
