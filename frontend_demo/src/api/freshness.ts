// The client trusts nothing that it has cached. A screen reads from the server whenever it opens,
// and again whenever something may have changed what it shows. This file says when that is.
import { ApolloLink, type OperationVariables, type TypedDocumentNode } from "@apollo/client";
import { useQuery } from "@apollo/client/react";
import { useEffect, useEffectEvent, useSyncExternalStore } from "react";
import {
  debounceTime,
  filter,
  fromEvent,
  interval,
  merge,
  type Observable,
  Subject,
  tap,
} from "rxjs";

const POLL_MS = 10_000;
// Changes come in bursts: a follow is also a reset of the home timeline.
const BURST_MS = 50;

const asked = new Subject<void>();
const isSeen = () => !document.hidden;

/** Has everything on screen read again. */
export const refresh = () => asked.next();

export const refreshes = merge(
  asked,
  fromEvent(window, "online"),
  fromEvent(document, "visibilitychange"),
).pipe(filter(isSeen), debounceTime(BURST_MS));

/** For what other people change, and no stream reports. */
export const polls = merge(refreshes, interval(POLL_MS).pipe(filter(isSeen)));

/** Every mutation refreshes the screen, unless its context says that its result `isWholeChange`. */
export const refreshingLink = new ApolloLink((operation, forward) => {
  const isNeeded = operation.operationType === "mutation" && !operation.getContext().isWholeChange;
  return isNeeded ? forward(operation).pipe(tap(refresh)) : forward(operation);
});

function onVisibility(changed: () => void) {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}

export const usePageIsSeen = () => useSyncExternalStore(onVisibility, isSeen);

export function useEach(moments: Observable<unknown>, act: () => void) {
  const onMoment = useEffectEvent(act);
  useEffect(() => {
    const listening = moments.subscribe(() => onMoment());
    return () => listening.unsubscribe();
  }, [moments]);
}

/** A query that is never answered from the cache. Give its component a `key` for the variables. */
export function useFresh<Data, Variables extends OperationVariables>(
  document: TypedDocumentNode<Data, Variables>,
  variables: NoInfer<Variables>,
  { skip = false, moments = refreshes as Observable<unknown> } = {},
) {
  const query = useQuery(document as TypedDocumentNode<Data>, {
    variables,
    skip,
    fetchPolicy: "network-only",
    nextFetchPolicy: "cache-first",
  });
  // A failure comes back as the query's `error`.
  const retry = () => void (skip || query.refetch().catch(() => {}));
  useEach(moments, retry);
  return {
    data: (query.data ?? query.previousData) as Data | undefined,
    error: query.error,
    retry,
  };
}
