import { Search } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { refresh } from "../api/freshness";
import { searchPath } from "../navigation";

type Props = { query?: string; pathFor?: (query: string) => string };

// A plain form: the browser itself knows an Enter that only confirms an IME's candidate.
export function SearchBox({ query = "", pathFor = searchPath }: Props) {
  // What is typed belongs to one search, so Back brings the earlier words with the earlier results.
  const [typed, setTyped] = useState({ over: query, text: query });
  if (typed.over !== query) setTyped({ over: query, text: query });

  function submit(event: React.SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (query && typed.text.trim() === query) refresh();
    else navigate(pathFor(typed.text.trim()));
  }
  return (
    <search>
      <form className="search-box" onSubmit={submit}>
        <Search />
        <input
          name="q"
          type="search"
          value={typed.text}
          onChange={({ target }) => setTyped({ over: query, text: target.value })}
          aria-label="Search"
          placeholder="Search posts and people"
        />
      </form>
    </search>
  );
}
