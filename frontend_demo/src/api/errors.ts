import { CombinedGraphQLErrors } from "@apollo/client";

function firstError(error: unknown) {
  return CombinedGraphQLErrors.is(error) ? error.errors[0] : undefined;
}

export function errorCode(error: unknown) {
  return firstError(error)?.extensions?.code;
}

/** The input that a BAD_USER_INPUT error is about. */
export function errorField(error: unknown) {
  return firstError(error)?.extensions?.field;
}

/** The API words its errors for people. Any other error means that it did not answer. */
export function errorMessage(error: unknown) {
  return (
    firstError(error)?.message ?? "Can’t reach the server. Check your connection and try again."
  );
}
