// The link resumes a subscription after a drop. These go on after what it takes as final, such as
// the end of the token that a change of password has replaced.
import type { ApolloClient, OperationVariables, TypedDocumentNode } from "@apollo/client";
import { defer, map, retry, timer } from "rxjs";
import { canRetry } from "./errors";
import { polls } from "./freshness";

const RETRY_MS = 3000;

/** Starts again after a failure: soon, or at the next poll if the server has refused. */
export const persist = <Value>() =>
  retry<Value>({ delay: (error) => (canRetry(error) ? timer(RETRY_MS) : polls) });

/** The data of each answer. An error among them fails the stream. */
export function subscribe<Data, Variables extends OperationVariables>(
  client: ApolloClient,
  query: TypedDocumentNode<Data, Variables>,
  variables: NoInfer<Variables>,
  context = {},
) {
  const options = { query: query as TypedDocumentNode<Data>, variables, context };
  return defer(() => client.subscribe(options)).pipe(
    map(({ data, error }) => {
      if (error) throw error;
      return data as Data | undefined;
    }),
  );
}
