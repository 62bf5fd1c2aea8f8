import { useQuery } from "@apollo/client/react";
import { Link } from "wouter";
import { TrendsDocument } from "../generated/graphql";
import { tagPath } from "../navigation";
import { languageOf, plural } from "../text";

const REFRESH_MS = 60_000;

export function Trends() {
  const { data, error } = useQuery(TrendsDocument, {
    pollInterval: REFRESH_MS,
    skipPollAttempt: () => document.hidden,
  });
  const trends = data?.trendingHashtags;
  return (
    <section className="trends">
      <h2>Trending today</h2>
      {trends?.map(({ tag, authorCount }) => (
        <Link key={tag} href={tagPath(tag)}>
          <strong lang={languageOf(tag)}>#{tag}</strong>{" "}
          <small>{plural(authorCount, "person", "people")}</small>
        </Link>
      ))}
      {trends?.length === 0 && <p>No hashtags in the last day.</p>}
      {!trends && <p>{error ? "Trends aren’t available right now." : "Loading…"}</p>}
    </section>
  );
}
