// What a Relay client would write. `npm run check` compiles it, which holds the schema to Relay's
// rules for connections and for refetching a node. It is no part of the web client.
import { graphql } from "relay-runtime";

export const feed = graphql`
  fragment Feed_query on Query
  @argumentDefinitions(first: { type: "Int", defaultValue: 20 }, after: { type: "String" })
  @refetchable(queryName: "FeedPaginationQuery") {
    homeTimeline(first: $first, after: $after) @connection(key: "Feed_homeTimeline") {
      liveCursor
      edges {
        node {
          ...Feed_post
        }
      }
    }
  }
`;

export const post = graphql`
  fragment Feed_post on Post
  @argumentDefinitions(first: { type: "Int", defaultValue: 3 }, after: { type: "String" })
  @refetchable(queryName: "FeedRepliesQuery") {
    text
    author {
      handle
    }
    replies(first: $first, after: $after) @connection(key: "Feed_replies") {
      edges {
        node {
          text
        }
      }
    }
  }
`;
