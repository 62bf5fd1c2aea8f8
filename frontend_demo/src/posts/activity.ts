// Keeps the counts of the posts on screen live, with one subscription for those near the window.
import { useApolloClient } from "@apollo/client/react";
import { useEffect } from "react";
import { distinctUntilChanged, EMPTY, interval, map, switchMap } from "rxjs";
import { persist, subscribe } from "../api/streams";
import { PostActivityDocument } from "../generated/graphql";
import { postsNearWindow } from "./recheck";

const LOOK_MS = 500;
const MOST_WATCHED = 100;
// Posts this far outside the window are watched too, so that scrolling seldom subscribes anew.
const MARGIN_PIXELS = 2000;

const originalsWithin = (margin: number) =>
  postsNearWindow(margin).flatMap((post) => post.dataset.original ?? []);

export function useLiveCounts() {
  const client = useApolloClient();
  useEffect(() => {
    const watching = interval(LOOK_MS)
      .pipe(
        map(() => originalsWithin(MARGIN_PIXELS).slice(0, MOST_WATCHED)),
        distinctUntilChanged((watched) => originalsWithin(0).every((id) => watched.includes(id))),
        // The cache takes in each answer.
        switchMap((ids) =>
          ids.length ? subscribe(client, PostActivityDocument, { ids }).pipe(persist()) : EMPTY,
        ),
      )
      .subscribe();
    return () => watching.unsubscribe();
  }, [client]);
}
