export const HTTP_URL = "/graphql";
export const SOCKET_URL = location.origin.replace(/^http/, "ws") + HTTP_URL;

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
