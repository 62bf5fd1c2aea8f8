import { CombinedGraphQLErrors } from "@apollo/client";

/** A refusal of this client's own, in the form of the API's. */
export class Objection extends CombinedGraphQLErrors {
  constructor(field: string, message: string) {
    super({ errors: [{ message, extensions: { code: "BAD_USER_INPUT", field } }] });
  }
}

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

/** The API names an input as programs do. A person knows it by its label. */
export function labelledMessage(error: unknown, label: string) {
  const message = errorMessage(error);
  const name = String(errorField(error));
  if (!message.startsWith(`${name} `)) return message;
  return (
    label + message.slice(name.length).replace(/may have \d+ code points at most/, "is too long")
  );
}

const PASSING: unknown[] = [
  "RATE_LIMITED",
  "SEARCH_UNAVAILABLE",
  "SERVICE_UNAVAILABLE",
  "INTERNAL",
];

/** Whether the same request may succeed later. */
export function canRetry(error: unknown) {
  return !firstError(error) || PASSING.includes(errorCode(error));
}
