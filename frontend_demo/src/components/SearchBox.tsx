import { Search } from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { searchPath } from "../navigation";

type Props = { query?: string; pathFor?: (query: string) => string };

// A plain form: the browser itself knows an Enter that only confirms an IME's candidate.
export function SearchBox({ query = "", pathFor = searchPath }: Props) {
  function submit(event: React.SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    navigate(pathFor(String(new FormData(event.currentTarget).get("q")).trim()));
  }
  return (
    <search>
      <form className="search-box" onSubmit={submit}>
        <Search />
        <input
          key={query}
          name="q"
          type="search"
          defaultValue={query}
          aria-label="Search"
          placeholder="Search posts and people"
        />
      </form>
    </search>
  );
}
