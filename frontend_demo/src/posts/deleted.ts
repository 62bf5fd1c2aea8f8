// A deleted post vanishes from every list and quote at once, without editing each of them.
import { makeVar } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";

const deletedIds = makeVar<ReadonlySet<string>>(new Set());

export function markDeleted(id: string) {
  deletedIds(new Set(deletedIds()).add(id));
}

export function useDeletedIds() {
  return useReactiveVar(deletedIds);
}
