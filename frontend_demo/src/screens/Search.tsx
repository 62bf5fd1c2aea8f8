import { useQuery } from "@apollo/client/react";
import { SearchX } from "lucide-react";
import { useSearchParams } from "wouter";
import { Paged } from "../components/Paged";
import { PersonRow } from "../components/People";
import { Screen, Tabs } from "../components/Screen";
import { SearchBox } from "../components/SearchBox";
import { Empty } from "../components/States";
import { Trends } from "../components/Trends";
import {
  SearchPeopleDocument,
  SearchPostsDocument,
  type SearchPostsQueryVariables,
} from "../generated/graphql";
import { screenFetchPolicy } from "../navigation";
import { Post } from "../posts/Post";
import { useSession } from "../Session";

const TABS = { latest: "Latest", top: "Best match", people: "People" };
const OPERATORS = {
  '"a phrase"': "these words, in this order",
  "tea OR coffee": "either word",
  "-word": "without this word",
  "#tag": "this hashtag",
  "from:handle": "by this person",
  "since:2026-01-31": "from this day on; also until:",
  "has:media": "with pictures",
};

export function Search() {
  const { isSignedIn } = useSession();
  const [parameters, setParameters] = useSearchParams();
  const query = parameters.get("q")?.trim() ?? "";
  const tab = parameters.get("tab") ?? "latest";
  const onlyFollowing = isSignedIn && parameters.get("scope") === "following";
  const changed = (name: string, value: string) =>
    new URLSearchParams({ ...Object.fromEntries(parameters), [name]: value });

  return (
    <Screen title="Search">
      <div className="search-controls">
        <SearchBox query={query} pathFor={(typed) => `/search?${changed("q", typed)}`} />
        {isSignedIn && tab !== "people" && (
          <label className="checkbox">
            <input
              type="checkbox"
              checked={onlyFollowing}
              onChange={() =>
                setParameters(changed("scope", onlyFollowing ? "everyone" : "following"), {
                  replace: true,
                })
              }
            />
            Only people I follow
          </label>
        )}
      </div>
      {query ? (
        <>
          <Tabs
            label="Results"
            tabs={Object.entries(TABS).map(([name, label]) => ({
              href: `/search?${changed("tab", name)}`,
              label,
              isCurrent: name === tab,
            }))}
          />
          {tab === "people" ? (
            <PeopleResults query={query} />
          ) : (
            <PostResults
              query={query}
              scope={onlyFollowing ? "FOLLOWING" : "EVERYONE"}
              order={tab === "top" ? "RELEVANCE" : "NEWEST"}
            />
          )}
        </>
      ) : (
        <Suggestions />
      )}
    </Screen>
  );
}

function PostResults(variables: SearchPostsQueryVariables) {
  const query = useQuery(SearchPostsDocument, { variables, fetchPolicy: screenFetchPolicy() });
  return (
    <Paged
      query={query}
      connection={query.data?.searchPosts}
      empty={
        <Empty title="No posts match" icon={<SearchX />}>
          Try fewer or different words.
        </Empty>
      }
    >
      {({ node, highlights }) => <Post key={node.id} id={node.id} highlights={highlights} />}
    </Paged>
  );
}

function PeopleResults(variables: { query: string }) {
  const query = useQuery(SearchPeopleDocument, { variables, fetchPolicy: screenFetchPolicy() });
  return (
    <Paged
      query={query}
      connection={query.data?.searchUsers}
      empty={
        <Empty title="Nobody matches" icon={<SearchX />}>
          Try the start of a name or a handle.
        </Empty>
      }
    >
      {({ node }) => <PersonRow key={node.id} user={node} />}
    </Paged>
  );
}

function Suggestions() {
  return (
    <>
      <Trends />
      <section className="section">
        <h2>Narrow a search</h2>
        <dl className="operators">
          {Object.entries(OPERATORS).map(([example, meaning]) => (
            <div key={example}>
              <dt>
                <code>{example}</code>
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
      </section>
    </>
  );
}
