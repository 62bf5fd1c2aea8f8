// No stream says that a post in a search or on a profile was edited, or has left the viewer's reach.
// So the posts in the window are read again every few seconds.
import { type ApolloClient, gql } from "@apollo/client";
import { useApolloClient } from "@apollo/client/react";
import { print } from "graphql";
import { delay, fromEvent, merge } from "rxjs";
import { polls, useEach } from "../api/freshness";
import { PostOrRepostFragmentDoc } from "../generated/graphql";
import { wishes } from "./reactions";

// Always this many, so that the server compiles one document. Spare ones are skipped.
// Twice as many would pass its default limit on the selections in a document.
const SLOTS = Array.from({ length: 8 }, (_, slot) => `p${slot}`);
const RECHECK = gql`
  query Recheck(${SLOTS.map((slot) => `$${slot}: ID! = "", $has_${slot}: Boolean! = false`).join()}) {
    ${SLOTS.map((slot) => `${slot}: node(id: $${slot}) @include(if: $has_${slot}) { ...PostOrRepost }`).join()}
  }
  ${print(PostOrRepostFragmentDoc)}
`;
// Back shows the home timeline without reading it.
const moments = merge(polls, fromEvent(window, "popstate").pipe(delay(100)));

export function useRecheckedPosts() {
  const client = useApolloClient();
  // The next one is soon, and lists report their own failures.
  useEach(moments, () => recheck(client).catch(() => {}));
}

async function recheck(client: ApolloClient) {
  const ids = postsNearWindow(0).flatMap((post) => post.dataset.id ?? []);
  while (ids.length) await readAgain(client, ids.splice(0, SLOTS.length));
}

async function readAgain(client: ApolloClient, ids: string[]) {
  const variables = Object.fromEntries(
    ids.flatMap((id, slot) => [
      [`p${slot}`, id],
      [`has_p${slot}`, true],
    ]),
  );
  const wishesBefore = wishes();
  const { data } = await client.query<Record<string, unknown>>({
    query: RECHECK,
    variables,
    fetchPolicy: "no-cache",
  });
  // An answer that crossed with a like may be from before it.
  if (!data || wishes() !== wishesBefore) return;
  client.writeQuery({ query: RECHECK, variables, data });
  for (const [slot, id] of ids.entries()) {
    if (!data[`p${slot}`])
      client.cache.evict({ id: client.cache.identify({ __typename: "Post", id }) });
  }
}

export function postsNearWindow(marginPixels: number) {
  return [...document.querySelectorAll<HTMLElement>(".post[data-id]")].filter((post) => {
    const { top, bottom } = post.getBoundingClientRect();
    return bottom > -marginPixels && top < innerHeight + marginPixels;
  });
}
