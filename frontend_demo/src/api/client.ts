import { ApolloClient, ApolloLink, HttpLink } from "@apollo/client";
import { ErrorLink } from "@apollo/client/link/error";
import { createCache } from "./cache";
import { errorCode } from "./errors";
import { createResumingLink } from "./resumingLink";
import { authorization, HTTP_URL, SOCKET_URL } from "./server";
import { endSession } from "./session";

/** One client per token, so that nothing cached for one person is shown to the next. */
export function createApolloClient(token: string | null, onLive: (isLive: boolean) => void) {
  const headers = authorization(token);
  const stream = createResumingLink({ url: SOCKET_URL, connectionParams: headers }, onLive);
  const requests = ApolloLink.from([
    new ErrorLink(({ error }) => {
      if (errorCode(error) === "UNAUTHENTICATED") endSession(token);
    }),
    new HttpLink({ uri: HTTP_URL, headers }),
  ]);
  return new ApolloClient({
    cache: createCache(),
    link: ApolloLink.split(
      ({ operationType }) => operationType === "subscription",
      stream,
      requests,
    ),
  });
}
