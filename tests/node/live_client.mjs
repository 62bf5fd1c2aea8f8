// Follows a timeline with a reference client until `count` posts have come, resuming as
// docs/live.md says, and prints what happened.
// Usage: node live_client.mjs ws|sse URL TOKEN COUNT
import { createClient as createSseClient } from "graphql-sse";
import { createClient as createSocketClient } from "graphql-ws";
import WebSocket from "ws";

const [transport, url, token, count] = process.argv.slice(2);
const authorization = `Bearer ${token}`;
const retrying = { retryAttempts: 600 };
const pause = () => new Promise((resolve) => setTimeout(resolve, 100));
const closeCodes = [];

const client =
  transport === "ws"
    ? createSocketClient({
        ...retrying,
        url: url.replace("http", "ws"),
        webSocketImpl: WebSocket,
        connectionParams: { authorization },
        retryWait: pause,
        shouldRetry: () => true,
        on: { closed: ({ code }) => closeCodes.push(code) },
      })
    : createSseClient({ ...retrying, url, headers: { authorization }, retry: pause });

const query = `subscription ($since: String) {
  homeTimelineEvents(since: $since) {
    __typename
    liveCursor
    ... on PostAdded { edge { node { text } } }
  }
}`;
let since = null;
const request = {
  query,
  get variables() {
    return { since };
  },
};

const texts = new Set();
let connections = 0;
for await (const { data, errors } of client.iterate(request)) {
  if (errors) throw new Error(JSON.stringify(errors));
  const event = data.homeTimelineEvents;
  since = event.liveCursor;
  if (event.__typename === "PostAdded") texts.add(event.edge.node.text);
  if (event.__typename !== "CaughtUp") continue;
  connections++;
  if (texts.size >= Number(count)) break;
}
console.log(JSON.stringify({ texts: [...texts], connections, firstClose: closeCodes[0] }));
await client.dispose();
