// Asks twice with Apollo's persisted queries, and prints each HTTP exchange and each result.
// Usage: node apollo_client.mjs URL GET|POST
import { createHash } from "node:crypto";
import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";

const [uri, method] = process.argv.slice(2);
const exchanges = [];

const persisted = new PersistedQueryLink({
  sha256: (text) => createHash("sha256").update(text).digest("hex"),
  useGETForHashedQueries: method === "GET",
});
const http = new HttpLink({
  uri,
  async fetch(url, options) {
    const response = await fetch(url, options);
    const hasText = "query" in JSON.parse(options.body ?? "{}");
    exchanges.push([options.method, hasText ? "text" : "hash", response.status]);
    return response;
  },
});
const client = new ApolloClient({ cache: new InMemoryCache(), link: persisted.concat(http) });

const query = gql(`query By${method} { user(handle: "nobody") { id } }`);
const ask = async () => (await client.query({ query, fetchPolicy: "no-cache" })).data;
console.log(JSON.stringify({ results: [await ask(), await ask()], exchanges }));
