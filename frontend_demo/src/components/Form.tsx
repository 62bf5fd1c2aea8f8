import { type ComponentProps, createContext, type ReactNode, use, useId, useState } from "react";
import { errorCode, errorField, errorMessage, labelledMessage } from "../api/errors";

const InvalidField = createContext<string | undefined>(undefined);

type Props = {
  action: string;
  /** Gets a function that returns the value of a field, by its name. */
  onSubmit: (value: (name: string) => string) => Promise<unknown>;
  /** The field whose value may be taken, which a CONFLICT is about. */
  unique?: string;
  children: ReactNode;
};

/** Shows the server's refusal and marks the field that it names. What was typed stays. */
export function Form({ action, onSubmit, unique, children }: Props) {
  const [status, setStatus] = useState<{ isBusy?: boolean; message?: string; field?: string }>({});

  async function submit(event: React.SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (status.isBusy) return;
    const form = event.currentTarget;
    const values = new FormData(form);
    setStatus({ isBusy: true });
    try {
      await onSubmit((name) => String(values.get(name) ?? ""));
      setStatus({});
    } catch (error) {
      const field = String(errorCode(error) === "CONFLICT" ? unique : errorField(error));
      const label = (form.elements.namedItem(field) as HTMLInputElement | null)?.labels?.[0]
        ?.textContent;
      setStatus({ field, message: label ? labelledMessage(error, label) : errorMessage(error) });
    }
  }

  return (
    <form className="form" onSubmit={submit}>
      <InvalidField value={status.field}>{children}</InvalidField>
      {status.message && (
        <p className="error" role="alert">
          {status.message}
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

type ChoiceProps = { label: string; isPrimary?: boolean; act: () => unknown };

/** A button that ignores the second click of a double click, which may land on its opposite. */
export function Choice({ label, isPrimary, act }: ChoiceProps) {
  return (
    <button
      type="button"
      className={isPrimary ? "button primary" : "button"}
      onClick={({ detail }) => detail < 2 && act()}
    >
      {label}
    </button>
  );
}
