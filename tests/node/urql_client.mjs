// Uses urql as it comes, with Graphcache, and prints what happened.
// Usage: node urql_client.mjs URL TOKEN KEYS, where KEYS is the code that defines `keys`.
import { Client, fetchExchange } from "@urql/core";
import { cacheExchange } from "@urql/exchange-graphcache";

const [url, token, code] = process.argv.slice(2);
const keys = new Function(`${code}; return keys;`)();
const warnings = [];
console.warn = (warning) => warnings.push(warning);
const types = new Set();

const client = new Client({
  url,
  exchanges: [cacheExchange({ keys }), fetchExchange],
  fetchOptions: { headers: { authorization: `Bearer ${token}` } },
  async fetch(...request) {
    const response = await fetch(...request);
    types.add(response.headers.get("content-type").split(";")[0]);
    return response;
  },
});

const posted = await client.mutation(
  `mutation { createPost(input: {text: "안녕 #urql"}) { post { id } } }`,
  {},
);
const HOME = `query ($first: Int) {
  viewer { user { id } }
  homeTimeline(first: $first) {
    edges { node { id text entities { value } author { id handle } } }
    pageInfo { hasNextPage }
  }
}`;
const pages = await Promise.all(
  Array.from({ length: 30 }, (_, index) => client.query(HOME, { first: index + 1 }).toPromise()),
);
const invalid = await client.query("{ nothing }", {});

console.log(
  JSON.stringify({
    errors: [posted, ...pages].flatMap(({ error }) => error?.message ?? []),
    texts: pages.map(({ data }) => data?.homeTimeline.edges[0].node.text),
    refusal: invalid.error.graphQLErrors[0].extensions.code,
    types: [...types],
    warnings,
  }),
);
