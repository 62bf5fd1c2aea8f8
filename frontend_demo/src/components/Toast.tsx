import { makeVar } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";
import { errorMessage } from "../api/errors";

const SHOWN_MS = 5000;
const message = makeVar("");
let hiding: number;

export function toast(text: string) {
  message(text);
  clearTimeout(hiding);
  hiding = setTimeout(() => message(""), SHOWN_MS);
}

export function toastError(error: unknown) {
  toast(errorMessage(error));
}

export function Toast() {
  return <output className="toast">{useReactiveVar(message)}</output>;
}
