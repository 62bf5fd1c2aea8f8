import { makeVar } from "@apollo/client";
import { createGraphiQLFetcher, type Fetcher } from "@graphiql/toolkit";
import { authorization, fetchConfig, HTTP_URL, SOCKET_URL } from "../api/server";
import { sessionToken } from "../api/session";

export const identity = makeVar<{ token: string; handle: string } | null>(null);

// Given a URL, it opens a socket per subscription and sends the headers as `connection_init`.
const send = createGraphiQLFetcher({
  url: HTTP_URL,
  subscriptionUrl: SOCKET_URL,
  enableIncrementalDelivery: false,
});

export const fetcher: Fetcher = async (request, options) => {
  const typed = Object.entries(options?.headers ?? {}).map(([name, value]) => [
    name.toLowerCase(),
    value,
  ]);
  const headers = { ...authorization(identity()?.token), ...Object.fromEntries(typed) };
  const result = await send(request, { ...options, headers });
  const { data } = result as { data?: Record<string, { token?: string } | undefined> };
  await adopt((data?.signIn ?? data?.signUp ?? data?.changePassword)?.token);
  if (data?.signOut) identity(null);
  return result;
};

export async function findIdentity() {
  await adopt(sessionToken());
  const input = identity() ? undefined : (await fetchConfig()).demoAccounts[0];
  if (!input) return;
  const query = "mutation ($input: SignInInput!) { signIn(input: $input) { token } }";
  await fetcher({ query, variables: { input } });
}

async function adopt(token: string | null | undefined) {
  if (!token) return;
  const result = await send(
    { query: "{ viewer { user { handle } } }" },
    { headers: authorization(token) },
  );
  const { data } = result as { data?: { viewer: { user: { handle: string } } | null } };
  if (data?.viewer) identity({ token, handle: data.viewer.user.handle });
}
