import type { ApolloClient, OperationVariables, TypedDocumentNode } from "@apollo/client";
import { useApolloClient } from "@apollo/client/react";

/** Gives a function that sends a mutation, and resolves to its data. */
export function useChange() {
  const client = useApolloClient();
  return async <Data, Variables extends OperationVariables>(
    mutation: TypedDocumentNode<Data, Variables>,
    variables: NoInfer<Variables>,
  ) => {
    const { data } = await client.mutate({
      mutation: mutation as TypedDocumentNode<Data>,
      variables,
    });
    return data as Data;
  };
}

/** Marks something read. It refreshes nothing, and may be lost: the next mark covers it. */
export function markRead<Variables extends OperationVariables>(
  client: ApolloClient,
  mutation: TypedDocumentNode<unknown, Variables>,
  variables: NoInfer<Variables>,
) {
  const context = { isWholeChange: true };
  client.mutate({ mutation: mutation as TypedDocumentNode, variables, context }).catch(() => {});
}

const written = (value: unknown) => JSON.stringify(value, (_, part) => part ?? "");

/** The fields that differ from those loaded. Sending the others could undo a change made since. */
export function edited<Fields extends object>(
  fields: Fields,
  loaded: { [Name in keyof Fields]?: unknown },
) {
  const differing = Object.entries(fields).filter(
    ([name, value]) => written(value) !== written(loaded[name as keyof Fields]),
  );
  return Object.fromEntries(differing) as Partial<Fields>;
}
