import { makeVar } from "@apollo/client";
import {
  createTransport,
  type Transport,
  type TransportRequest,
  type TransportResponse,
} from "@graphiql/toolkit";
import { createClient } from "graphql-ws";
import { authorization, fetchConfig, HTTP_URL, SOCKET_URL } from "../api/server";
import { sessionToken } from "../api/session";

export const identity = makeVar<{ token: string; handle: string } | null>(null);

const OPTIONS = {
  url: HTTP_URL,
  supportedMethods: ["POST" as const],
  enableIncrementalDelivery: false,
};

/** A socket has the token that it was opened with, so each subscription opens one of its own. */
function send(request: TransportRequest, token: string | undefined) {
  const headers = new Headers(authorization(token));
  for (const [name, value] of Object.entries(request.headers ?? {})) headers.set(name, value);
  const connectionParams = Object.fromEntries(headers);
  const subscriptionClient = createClient({ url: SOCKET_URL, connectionParams, retryAttempts: 0 });
  return createTransport({ ...OPTIONS, headers: connectionParams, subscriptionClient }).send(
    request,
  );
}

export const transport: Transport = {
  ...createTransport(OPTIONS),
  send(request) {
    const response = send(request, identity()?.token);
    return response instanceof Promise ? response.then(followSignIn) : response;
  },
};

export async function findIdentity() {
  await adopt(sessionToken());
  const input = identity() ? undefined : (await fetchConfig()).demoAccounts[0];
  const query = "mutation ($input: SignInInput!) { signIn(input: $input) { token } }";
  if (input) await transport.send({ query, variables: { input } });
}

async function followSignIn(response: TransportResponse) {
  const { data } = response.body as { data?: Record<string, { token?: string } | undefined> };
  await adopt((data?.signIn ?? data?.signUp ?? data?.changePassword)?.token);
  if (data?.signOut) identity(null);
  return response;
}

async function adopt(token: string | null | undefined) {
  if (!token) return;
  const response = await send({ query: "{ viewer { user { handle } } }" }, token);
  const { body } = response as { body: { data?: { viewer: { user: { handle: string } } | null } } };
  if (body.data?.viewer) identity({ token, handle: body.data.viewer.user.handle });
}
