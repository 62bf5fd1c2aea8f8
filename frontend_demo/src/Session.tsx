// Everything that belongs to one signed-in person, or to a visitor.
import { makeVar } from "@apollo/client";
import { ApolloProvider, useQuery } from "@apollo/client/react";
import { createContext, type ReactNode, use, useEffect, useState } from "react";
import { createApolloClient } from "./api/client";
import { MeDocument } from "./generated/graphql";
import { HomeTimeline } from "./timeline/HomeTimeline";
import type { Draft } from "./timeline/state";

function createSession(token: string | null) {
  const connection = makeVar<"connecting" | "live" | "reconnecting">("connecting");
  const client = createApolloClient(token, (isLive) => {
    // The viewer may have failed to load, or changed, while the server was out of reach.
    if (isLive) client.query({ query: MeDocument, fetchPolicy: "network-only" }).catch(() => {});
    connection(isLive ? "live" : "reconnecting");
  });
  return {
    isSignedIn: token !== null,
    client,
    connection,
    timeline: new HomeTimeline(client),
    /** What was typed into each composer, which outlives a closed dialog or a change of screen. */
    typed: new Map<string, Draft>(),
  };
}

const SessionContext = createContext<ReturnType<typeof createSession> | null>(null);

/** Give it the token as its `key` too, so that a new token starts afresh. */
export function Session({ token, children }: { token: string | null; children: ReactNode }) {
  const [session] = useState(() => createSession(token));
  useEffect(() => (session.isSignedIn ? session.timeline.follow() : undefined), [session]);
  return (
    <ApolloProvider client={session.client}>
      <SessionContext value={session}>{children}</SessionContext>
    </ApolloProvider>
  );
}

export function useSession() {
  const session = use(SessionContext);
  if (!session) throw new Error("useSession needs a <Session> above it.");
  return session;
}

/** Undefined for a visitor, and while loading. */
export function useViewer() {
  return useQuery(MeDocument, { skip: !useSession().isSignedIn }).data?.viewer ?? undefined;
}
