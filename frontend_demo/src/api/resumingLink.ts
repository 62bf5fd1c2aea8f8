// An Apollo link for subscriptions that loses nothing when the connection drops: it subscribes
// again, with a timeline's latest `liveCursor` as `$since`. It imports nothing else of this app.
import { ApolloLink, CombinedGraphQLErrors } from "@apollo/client";
import { print } from "graphql";
import { type ClientOptions, CloseCode, createClient } from "graphql-ws";
import { fromEvent, Observable, race, retry, throwError, timer } from "rxjs";

type Events = Record<string, { __typename: string; liveCursor?: string }>;

// Sending the same request again cannot cure these.
const FINAL_ERRORS: unknown[] = [
  "UNAUTHENTICATED",
  "FORBIDDEN",
  "INVALID_CURSOR",
  "BAD_USER_INPUT",
  "QUERY_TOO_COMPLEX",
];
const FINAL_CLOSE_CODES = [
  CloseCode.Unauthorized,
  CloseCode.Forbidden,
  CloseCode.BadRequest,
  CloseCode.SubprotocolNotAcceptable,
];
const LONGEST_WAIT_MS = 10_000;
const PING_MS = 15_000;

/**
 * A timeline's subscription must select `liveCursor`, and completes only after a `TimelineReset`.
 * Its context may have `onLive`, which is told when it has caught up and when it has dropped.
 */
export function createResumingLink(options: ClientOptions) {
  // Left to retry by itself, graphql-ws would send the first cursor again.
  const socket = createClient({ ...options, retryAttempts: 0, keepAlive: PING_MS });

  // A socket whose network has gone stays open. Only an unanswered handshake or ping shows it.
  let deadline: ReturnType<typeof setTimeout>;
  const expectAnswer = () => {
    deadline = setTimeout(socket.terminate, PING_MS);
  };
  socket.on("connecting", expectAnswer);
  socket.on("connected", () => clearTimeout(deadline));
  socket.on("ping", (received) => received || expectAnswer());
  socket.on("pong", (received) => received && clearTimeout(deadline));
  socket.on("closed", () => clearTimeout(deadline));
  socket.on("error", () => clearTimeout(deadline));

  return new ApolloLink(({ query, variables, getContext }) => {
    const onLive: ((isLive: boolean) => void) | undefined = getContext().onLive;
    let since = variables.since;
    let failures = 0;

    const attempt = new Observable<ApolloLink.Result>((observer) =>
      socket.subscribe<Events>(
        {
          query: print(query),
          get variables() {
            return { ...variables, since };
          },
        },
        {
          next({ data, errors }) {
            if (errors) return observer.error(new CombinedGraphQLErrors({ errors }));
            const [event] = Object.values(data ?? {});
            since = event?.liveCursor ?? since;
            observer.next({ data });
            if (event?.__typename === "TimelineReset") observer.complete();
            if (event?.__typename === "CaughtUp") {
              failures = 0;
              onLive?.(true);
            }
          },
          error: (cause) =>
            observer.error(
              Array.isArray(cause) ? new CombinedGraphQLErrors({ errors: cause }) : cause,
            ),
          complete: () => observer.error(new Error("The server ended the stream.")),
        },
      ),
    );

    function waitToResume(error: unknown) {
      onLive?.(false);
      if (isFinal(error)) return throwError(() => error);
      // The jitter keeps a restarted server's clients from all coming back at once.
      const waitMs = Math.min(500 * 2 ** failures++, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
      return race(timer(waitMs), fromEvent(window, "online"));
    }

    return attempt.pipe(retry({ delay: waitToResume }));
  });
}

function isFinal(error: unknown) {
  return CombinedGraphQLErrors.is(error)
    ? error.errors.some(({ extensions }) => FINAL_ERRORS.includes(extensions?.code))
    : error instanceof CloseEvent && FINAL_CLOSE_CODES.includes(error.code);
}
