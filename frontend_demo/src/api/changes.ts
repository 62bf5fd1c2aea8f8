import type { OperationVariables, TypedDocumentNode } from "@apollo/client";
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
