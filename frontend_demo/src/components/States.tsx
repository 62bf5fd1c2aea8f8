// What a screen shows in place of its content.
import { CloudOff, Feather } from "lucide-react";
import type { ReactNode } from "react";
import { canRetry, errorMessage } from "../api/errors";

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

type Attempt = { error?: unknown; retry?: () => void };

export function Failure({ error, retry }: Attempt) {
  return (
    <div className="notice" role="alert">
      <CloudOff />
      <h2>That didn’t load</h2>
      <p>{errorMessage(error)}</p>
      <Retry error={error} retry={retry} />
    </div>
  );
}

/** For a query that has no data yet. */
export function Unloaded({ error, retry }: Attempt) {
  return error ? <Failure error={error} retry={retry} /> : <Loading />;
}

/** Goes above content that could not be read again. */
export function Outdated({ error, retry }: Attempt) {
  if (!error) return null;
  return (
    <div className="banner" role="alert">
      <p>This may be out of date. {errorMessage(error)}</p>
      <Retry error={error} retry={retry} />
    </div>
  );
}

function Retry({ error, retry }: Attempt) {
  if (!retry || !canRetry(error)) return null;
  return (
    <button type="button" className="button" onClick={retry}>
      Try again
    </button>
  );
}
