import { makeVar } from "@apollo/client";
import {
  createTransport,
  type Transport,
  type TransportRequest,
  type TransportResponse,
} from "@graphiql/toolkit";
import { createClient } from "graphql-ws";
import { authorization, fetchConfig, HTTP_URL, SOCKET_URL, whoseToken } from "../api/server";
import {
  endSession,
  hasHadSession,
  resumeSession,
  sessionAccount,
  startSession,
  tokenOf,
} from "../api/session";

/** For a tab that has never signed in. It is no session: the web client does not take it over. */
export const demoToken = makeVar<string | null>(null);

export const ownToken = () => tokenOf(sessionAccount()) ?? demoToken();

const OPTIONS = {
  url: HTTP_URL,
  supportedMethods: ["POST" as const],
  enableIncrementalDelivery: false,
};

/** A socket has the token that it was opened with, so each subscription opens one of its own. */
function send(request: TransportRequest, token: string | null) {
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
    const response = send(request, ownToken());
    return response instanceof Promise
      ? response.then((answer) => followSession(request, answer))
      : response;
  },
};

export async function findIdentity() {
  await resumeSession();
  const input = hasHadSession() ? undefined : (await fetchConfig()).demoAccounts[0];
  const query = "mutation ($input: SignInInput!) { signIn(input: $input) { token } }";
  if (input)
    demoToken(
      tokenIn(await (send({ query, variables: { input } }, null) as Promise<TransportResponse>)),
    );
}

const dataOf = ({ body }: TransportResponse) =>
  (body as { data?: Record<string, { token?: string } | undefined> }).data;

function tokenIn(response: TransportResponse) {
  const data = dataOf(response);
  return (data?.signIn ?? data?.signUp ?? data?.changePassword)?.token ?? null;
}

/** Signing in or out here is the same as in the web client, so it outlasts a reload. */
async function followSession(request: TransportRequest, response: TransportResponse) {
  const token = tokenIn(response);
  const user = token && (await whoseToken(token));
  if (token && user) startSession({ token, user });
  const hasLeft = dataOf(response)?.signOut && !new Headers(request.headers).has("authorization");
  if (hasLeft) endSession(sessionAccount());
  if (user || hasLeft) demoToken(null);
  return response;
}
