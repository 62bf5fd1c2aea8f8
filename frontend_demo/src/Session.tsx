// Everything that belongs to one signed-in person, or to a visitor.
import { ApolloProvider } from "@apollo/client/react";
import { createContext, type ReactNode, use, useEffect, useState } from "react";
import { Bell } from "./api/Bell";
import { createApolloClient } from "./api/client";
import { polls, useFresh } from "./api/freshness";
import { MeDocument, type MeQuery } from "./generated/graphql";
import { Drafts } from "./posts/Drafts";
import { Timeline } from "./timeline/Timeline";

function createSession(account: string | null) {
  const client = createApolloClient(account);
  const drafts = new Drafts(account, client);
  // Home runs for the whole session, so it is current whenever the reader comes back to it.
  const home = new Timeline({ account, client, drafts }, "home");
  return { account, isSignedIn: account !== null, client, drafts, home, bell: new Bell(client) };
}

const SessionContext = createContext<ReturnType<typeof createSession> | null>(null);
const MeContext = createContext<MeQuery | undefined>(undefined);
// The defaults, until the server has given its own.
const POST_LIMITS = { length: 280, media: 4, editWindowSeconds: 0 };

/** Give it the account as its `key` too, so that another person starts afresh. */
export function Session({ account, children }: { account: string | null; children: ReactNode }) {
  const [session] = useState(() => createSession(account));
  useEffect(() => (session.isSignedIn ? session.home.follow() : undefined), [session]);
  useEffect(() => (session.isSignedIn ? session.bell.follow() : undefined), [session]);
  useEffect(() => session.drafts.follow(), [session]);
  return (
    <ApolloProvider client={session.client}>
      <SessionContext value={session}>
        <Viewer>{children}</Viewer>
      </SessionContext>
    </ApolloProvider>
  );
}

function Viewer({ children }: { children: ReactNode }) {
  const { data } = useFresh(MeDocument, {}, { skip: !useSession().isSignedIn, moments: polls });
  return <MeContext value={data}>{children}</MeContext>;
}

export function useSession() {
  const session = use(SessionContext);
  if (!session) throw new Error("useSession needs a <Session> above it.");
  return session;
}

/** Undefined for a visitor, and while loading. */
export function useViewer() {
  return use(MeContext)?.viewer ?? undefined;
}

export function usePostLimits() {
  return use(MeContext)?.postLimits ?? POST_LIMITS;
}
