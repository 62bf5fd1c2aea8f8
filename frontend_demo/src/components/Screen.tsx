import { ArrowLeft } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Link } from "wouter";

type Props = { title: string; canGoBack?: boolean; status?: ReactNode; children: ReactNode };

export function Screen({ title, canGoBack, status, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  // As after a page load, the keyboard and screen readers start from the new screen's top.
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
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
      {children}
    </>
  );
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Fanline`;
  }, [title]);
}

export type Tab = { href: string; label: string; isCurrent: boolean };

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
