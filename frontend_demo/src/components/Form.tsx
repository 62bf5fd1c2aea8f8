import { type ComponentProps, createContext, type ReactNode, use, useId, useState } from "react";
import { errorField, errorMessage } from "../api/errors";

const InvalidField = createContext<unknown>(undefined);

type Props = {
  action: string;
  /** Gets a function that returns the value of a field, by its name. */
  onSubmit: (value: (name: string) => string) => Promise<unknown>;
  children: ReactNode;
};

/** Shows the server's refusal and marks the field that it names. What was typed stays. */
export function Form({ action, onSubmit, children }: Props) {
  const [status, setStatus] = useState<{ isBusy?: boolean; error?: unknown }>({});

  function submit(event: React.SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (status.isBusy) return;
    const values = new FormData(event.currentTarget);
    setStatus({ isBusy: true });
    onSubmit((name) => String(values.get(name) ?? "")).then(
      () => setStatus({}),
      (error) => setStatus({ error }),
    );
  }

  return (
    <form className="form" onSubmit={submit}>
      <InvalidField value={errorField(status.error)}>{children}</InvalidField>
      {!!status.error && (
        <p className="error" role="alert">
          {errorMessage(status.error)}
        </p>
      )}
      <button type="submit" className="button primary" aria-disabled={status.isBusy}>
        {action}
      </button>
    </form>
  );
}

type FieldProps = { label: string; hint?: string; multiline?: boolean } & ComponentProps<"input"> &
  ComponentProps<"textarea">;

export function Field({ label, hint, multiline, ...input }: FieldProps) {
  const id = useId();
  const Control = multiline ? "textarea" : "input";
  const isInvalid = use(InvalidField) === input.name;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <Control
        id={id}
        aria-invalid={isInvalid}
        aria-describedby={hint && `${id}-hint`}
        {...input}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
