import { makeVar } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";

const MINUTE_MS = 60_000;
const now = makeVar(Date.now());
setInterval(() => now(Date.now()), MINUTE_MS);

const inFull = new Intl.DateTimeFormat("en", { dateStyle: "long", timeStyle: "short" }).format;
const withYear = new Intl.DateTimeFormat("en", { dateStyle: "medium" }).format;
const withoutYear = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" }).format;

export function Time({ value, exact }: { value: string; exact?: boolean }) {
  const date = new Date(value);
  const today = new Date(useReactiveVar(now));
  return (
    <time dateTime={value} title={inFull(date)}>
      {exact ? inFull(date) : age(date, today)}
    </time>
  );
}

function age(date: Date, today: Date) {
  const minutes = Math.floor((today.getTime() - date.getTime()) / MINUTE_MS);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h`;
  return date.getFullYear() === today.getFullYear() ? withoutYear(date) : withYear(date);
}
