export const HTTP_URL = "/graphql";
export const SOCKET_URL = location.origin.replace(/^http/, "ws") + HTTP_URL;
/** How long a request may go unanswered. */
export const PATIENCE_MS = 15_000;

export type Credentials = { handle: string; password: string };
export type ClientConfig = { signUp: boolean; demoAccounts: Credentials[] };

/** What the sign-in screen may offer. If the server does not say, it offers the plain forms. */
export async function fetchConfig(): Promise<ClientConfig> {
  const response = await fetch("/client-config.json").catch(() => null);
  return response?.ok ? response.json() : { signUp: true, demoAccounts: [] };
}

export function authorization(token: string | null | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

/** Null if the token is nobody's, and undefined if the server did not say. */
export async function whoseToken(token: string) {
  const response = await fetch(HTTP_URL, {
    method: "POST",
    headers: { "content-type": "application/json", ...authorization(token) },
    body: JSON.stringify({ query: "{ viewer { user { id handle } } }" }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => null);
  if (!response?.ok) return response?.status === 401 ? null : undefined;
  return ((await response.json()).data?.viewer?.user ?? null) as {
    id: string;
    handle: string;
  } | null;
}
