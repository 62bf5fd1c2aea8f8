import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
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
import { useParameters } from "../navigation";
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
  const parameters = useParameters();
  const query = parameters.get("q")?.trim() ?? "";
  const tab = parameters.get("tab") ?? "latest";
  const onlyFollowing = isSignedIn && parameters.get("scope") === "following";
  const changed = (name: string, value: string) =>
    `/search?${new URLSearchParams({ ...Object.fromEntries(parameters), [name]: value })}`;

  return (
    <Screen title="Search">
      <div className="search-controls">
        <SearchBox query={query} pathFor={(typed) => changed("q", typed)} />
        {isSignedIn && tab !== "people" && (
          <label className="checkbox">
            <input
              type="checkbox"
              checked={onlyFollowing}
              onChange={() =>
                navigate(changed("scope", onlyFollowing ? "everyone" : "following"), {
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
              href: changed("tab", name),
              label,
              isCurrent: name === tab,
            }))}
          />
          {tab === "people" ? (
            <PeopleResults query={query} />
          ) : (
            <PostResults
              peoplePath={changed("tab", "people")}
              query={inLocalDays(query)}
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

/** The server takes a bare date as a day in UTC. The reader means their own. */
function inLocalDays(query: string) {
  const phraseOrDate = /["“”][^"“”]*["“”]|(?<=^|[\s-])(since|until):(\d{4}-\d\d-\d\d)(?=\s|$)/gi;
  return query.replace(phraseOrDate, (typed, operator?: string, day?: string) => {
    const midnight = new Date(`${day}T00:00`);
    // A date that does not exist is left for the server to refuse.
    if (!operator || midnight.getDate() !== Number(day?.slice(-2))) return typed;
    if (operator.toLowerCase() === "until") midnight.setDate(midnight.getDate() + 1);
    return `${operator}:${midnight.toISOString().slice(0, 16)}Z`;
  });
}

function PostResults({
  peoplePath,
  ...variables
}: SearchPostsQueryVariables & { peoplePath: string }) {
  return (
    <Paged
      query={SearchPostsDocument}
      variables={variables}
      select={(data) => data.searchPosts}
      empty={
        <Empty title="No posts match" icon={<SearchX />}>
          Try fewer or different words, or{" "}
          <Link href={peoplePath} replace>
            look for people by this name
          </Link>
          .
        </Empty>
      }
    >
      {({ node, highlights }) => <Post key={node.id} id={node.id} highlights={highlights} />}
    </Paged>
  );
}

function PeopleResults(variables: { query: string }) {
  return (
    <Paged
      query={SearchPeopleDocument}
      variables={variables}
      select={(data) => data.searchUsers}
      empty={
        <Empty title="Nobody matches" icon={<SearchX />}>
          Try the start of a name or a handle.
        </Empty>
      }
    >
      {({ node }) => <PersonRow key={node.id} id={node.id} />}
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
