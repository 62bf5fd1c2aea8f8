// The cache holds each post and account once, so that a change shows wherever they do. It holds no
// lists: components/Paged.tsx and timeline/ keep their order.
import { type FieldPolicy, InMemoryCache, type Reference } from "@apollo/client";

/** Fields of which each answer replaces the last, whatever the arguments. */
function unkept(...names: string[]) {
  const policy: FieldPolicy = { keyArgs: false, merge: false };
  return Object.fromEntries(names.map((name) => [name, policy]));
}

/** A post that has been evicted is out of the viewer's reach, which the API says with null. */
const postOrNull: FieldPolicy<Reference | null> = {
  read: (post, { canRead }) => (post && !canRead(post) ? null : post),
};

export function createCache() {
  return new InMemoryCache({
    typePolicies: {
      Query: {
        fields: unkept("timeline", "groups", "searchPosts", "searchUsers", "trendingHashtags"),
      },
      Viewer: {
        keyFields: [],
        fields: {
          ...unkept("followRequests", "mutedUsers", "blockedUsers"),
          ...unkept("notifications", "bookmarks", "groups", "lists"),
        },
      },
      User: { fields: unkept("posts", "followers", "following") },
      List: { fields: unkept("members") },
      Group: { fields: unkept("members") },
      Notification: { fields: unkept("actors") },
      Post: {
        fields: {
          ...unkept("likers", "ancestors", "entities", "media"),
          replyTo: postOrNull,
          quoteOf: postOrNull,
        },
      },
    },
  });
}
