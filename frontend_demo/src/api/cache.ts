import { type FieldPolicy, InMemoryCache } from "@apollo/client";

type Connection = { edges: unknown[]; pageInfo: { endCursor: string | null } } | null;

/** Appends each next page. Unlike Apollo's helper it keeps a null, which here means "hidden". */
function paged(...keyArgs: string[]): FieldPolicy<Connection> {
  return {
    keyArgs,
    merge(held, page, { args }) {
      if (!args?.after || !held || !page) return page;
      const continuesHeld = args.after === held.pageInfo.endCursor;
      return continuesHeld ? { ...page, edges: [...held.edges, ...page.edges] } : held;
    },
  };
}

export function createCache() {
  return new InMemoryCache({
    typePolicies: {
      Query: {
        fields: {
          // The cache holds its posts; their order is kept by timeline/state.ts.
          homeTimeline: { keyArgs: false, merge: false },
          searchPosts: paged("query", "scope", "order"),
          searchUsers: paged("query"),
          trendingHashtags: { merge: false },
        },
      },
      Viewer: {
        keyFields: [],
        fields: { followRequests: paged(), mutedUsers: paged(), blockedUsers: paged() },
      },
      User: { fields: { posts: paged("includeReplies"), followers: paged(), following: paged() } },
      Post: { fields: { replies: paged(), ancestors: { merge: false } } },
    },
  });
}
