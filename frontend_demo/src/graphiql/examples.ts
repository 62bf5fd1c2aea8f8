export const EXAMPLES = [
  `# Newest first. Pass endCursor as "after" for more.
query Timeline {
  homeTimeline(first: 10) {
    edges {
      node {
        id
        text
        createdAt
        author {
          handle
        }
        repostOf {
          text
        }
      }
    }
    pageInfo {
      hasNextPage
      endCursor
    }
    liveCursor
  }
}
`,
  `mutation Post {
  createPost(input: { text: "Hello from #GraphiQL 👋" }) {
    post {
      id
      text
      entities {
        kind
        value
      }
    }
  }
}
`,
  `# Also: "a phrase", -word, #tag, from:handle, since:2026-01-31
query Search {
  searchPosts(query: "coffee OR 猫 OR 커피 OR #GraphiQL", first: 10) {
    edges {
      node {
        text
        author {
          handle
        }
      }
      highlights {
        start
        end
      }
    }
  }
}
`,
  `# Run this, then post from another browser tab.
# To resume, pass the last liveCursor as "since".
subscription Live {
  homeTimelineEvents {
    __typename
    liveCursor
    ... on PostAdded {
      edge {
        node {
          id
          text
          author {
            handle
          }
        }
      }
    }
    ... on PostRemoved {
      postId
    }
  }
}
`,
  `# Run signIn or signUp, and the other tabs use the token that it returns.
mutation SignIn {
  signIn(input: { handle: "your_handle", password: "your password" }) {
    token
    expiresAt
  }
}
`,
];
