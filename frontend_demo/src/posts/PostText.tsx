// A post's text is only ever a React text node. Links and highlights come from offsets into it.
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import type { PostBodyFragment } from "../generated/graphql";
import { profilePath, tagPath } from "../navigation";
import { languageOf } from "../text";

export type Range = { start: number; end: number };
type Entity = PostBodyFragment["entities"][number];
type Props = { text: string; entities?: Entity[]; highlights?: Range[] };

export function PostText({ text, entities = [], highlights = [] }: Props) {
  if (!text) return null;
  const marked = (range: Range) =>
    pieces(range, highlights).map(({ start, end, match }) =>
      match ? <mark key={start}>{text.slice(start, end)}</mark> : text.slice(start, end),
    );
  return (
    <p className="post-text" dir="auto" lang={languageOf(text)}>
      {pieces({ start: 0, end: text.length }, entities).map((piece) => (
        <Fragment key={piece.start}>{linked(piece.match, marked(piece))}</Fragment>
      ))}
    </p>
  );
}

/** Cuts a range wherever one of the matches, which are in order, starts or ends. */
function pieces<Match extends Range>(whole: Range, matches: Match[]) {
  const result: (Range & { match?: Match })[] = [];
  let position = whole.start;
  for (const match of matches) {
    const start = Math.max(match.start, position);
    const end = Math.min(match.end, whole.end);
    if (start >= end) continue;
    result.push({ start: position, end: start }, { start, end, match });
    position = end;
  }
  return [...result, { start: position, end: whole.end }].filter(({ start, end }) => start < end);
}

function linked(entity: Entity | undefined, label: ReactNode) {
  if (entity?.kind === "HASHTAG") return <Link href={tagPath(entity.value)}>{label}</Link>;
  if (entity?.kind === "MENTION" && entity.user)
    return <Link href={profilePath(entity.value)}>{label}</Link>;
  if (entity?.kind === "LINK" && /^https?:\/\//i.test(entity.value)) {
    return (
      <a href={entity.value} target="_blank" rel="noreferrer nofollow ugc">
        {label}
      </a>
    );
  }
  return label;
}
