import { useReactiveVar } from "@apollo/client/react";
import { ArrowLeft } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useRef } from "react";
import { Link } from "wouter";
import { sessionEnding } from "../api/session";

type Props = { title: string; canGoBack?: boolean; status?: ReactNode; children: ReactNode };

export function Screen({ title, canGoBack, status, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  // As after a page load, the keyboard and screen readers start from the new screen's top.
  useLayoutEffect(() => heading.current?.focus({ preventScroll: true }), []);
  useTitle(title);
  return (
    <>
      <header className="screen-header">
        {canGoBack && history.length > 1 && (
          <button
            type="button"
            className="icon-button"
            aria-label="Back"
            onClick={() => history.back()}
          >
            <ArrowLeft />
          </button>
        )}
        <h1 ref={heading} tabIndex={-1}>
          <bdi>{title}</bdi>
        </h1>
        {status}
      </header>
      <SessionEnding />
      {children}
    </>
  );
}

export function SessionEnding() {
  const why = useReactiveVar(sessionEnding);
  if (!why) return null;
  return (
    <p className="banner" role="status">
      {why} Sign in again to go on: your drafts are kept.
    </p>
  );
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Fanline`;
  }, [title]);
}

type Tab = { href: string; label: string; isCurrent: boolean };

/** Tabs at `path` and below it, by the name of their last segment. */
export function tabsAt(path: string, current: string, labels: Record<string, string>) {
  return Object.entries(labels).map(([name, label]) => ({
    href: name ? `${path}/${name}` : path,
    label,
    isCurrent: name === current,
  }));
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <Link
          key={tab.href}
          href={tab.href}
          replace
          aria-current={tab.isCurrent ? "page" : undefined}
        >
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
