import { ApolloClient, ApolloLink, HttpLink } from "@apollo/client";
import { ErrorLink } from "@apollo/client/link/error";
import { timeout } from "rxjs";
import { createCache } from "./cache";
import { errorCode } from "./errors";
import { refreshingLink } from "./freshness";
import { createResumingLink } from "./resumingLink";
import { authorization, HTTP_URL, PATIENCE_MS, SOCKET_URL } from "./server";
import { endSession, tokenOf } from "./session";

/** One client per account, so that nothing cached for one person is shown to the next. */
export function createApolloClient(account: string | null) {
  // Read each time, since a change of password replaces the token.
  const credentials = () => authorization(tokenOf(account));
  const stream = createResumingLink({ url: SOCKET_URL, connectionParams: credentials });
  const requests = ApolloLink.from([
    refreshingLink,
    new ErrorLink(({ error, operation }) => {
      const isCurrent =
        operation.getContext().headers?.authorization === credentials().authorization;
      if (account && isCurrent && errorCode(error) === "UNAUTHENTICATED")
        endSession(account, "Your session expired, or was ended from another device.");
    }),
    new ApolloLink((operation, forward) => {
      operation.setContext({ headers: credentials() });
      return forward(operation).pipe(timeout(PATIENCE_MS));
    }),
    new HttpLink({ uri: HTTP_URL }),
  ]);
  return new ApolloClient({
    cache: createCache(),
    // Otherwise a read made after a change could share the answer to one made before it.
    queryDeduplication: false,
    link: ApolloLink.split(
      ({ operationType }) => operationType === "subscription",
      stream,
      requests,
    ),
  });
}
