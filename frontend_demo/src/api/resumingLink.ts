// An Apollo link for `homeTimelineEvents` that loses nothing when the connection drops: it
// subscribes again with the latest `liveCursor` as `$since`. It imports nothing else of this app.
import { ApolloLink, CombinedGraphQLErrors } from "@apollo/client";
import { print } from "graphql";
import { type ClientOptions, CloseCode, createClient } from "graphql-ws";
import { fromEvent, Observable, race, retry, throwError, timer } from "rxjs";

type Events = { homeTimelineEvents?: { __typename: string; liveCursor: string } };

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

/** The subscription must select `liveCursor`. It completes only after a `TimelineReset`. */
export function createResumingLink(options: ClientOptions, onLive: (isLive: boolean) => void) {
  // Left to retry by itself, graphql-ws would send the first cursor again.
  const socket = createClient({ ...options, retryAttempts: 0, keepAlive: PING_MS });

  // A socket whose network has gone stays open, and only an unanswered ping shows it.
  let pongDeadline: ReturnType<typeof setTimeout>;
  socket.on("ping", (received) => {
    if (!received) pongDeadline = setTimeout(socket.terminate, PING_MS);
  });
  socket.on("pong", (received) => received && clearTimeout(pongDeadline));
  socket.on("closed", () => clearTimeout(pongDeadline));

  return new ApolloLink(({ query, variables }) => {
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
            const event = data?.homeTimelineEvents;
            since = event?.liveCursor ?? since;
            observer.next({ data });
            if (event?.__typename === "TimelineReset") observer.complete();
            if (event?.__typename === "CaughtUp") {
              failures = 0;
              onLive(true);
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
      onLive(false);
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
