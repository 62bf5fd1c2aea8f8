// The one dialog. It belongs to the page, so it stays when whatever opened it goes.
import { makeVar } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";
import { X } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useRef } from "react";
import { useLocation } from "wouter";

const shown = makeVar<{ title: string; content: ReactNode } | null>(null);

/** Replaces any dialog that is open. */
export function openDialog(title: string, content: ReactNode) {
  shown({ title, content });
}

export function closeDialog() {
  shown(null);
}

/** The browser traps the focus, and gives it back on closing. */
export function Dialog() {
  const dialog = useRef<HTMLDialogElement>(null);
  const current = useReactiveVar(shown);
  const [path] = useLocation();
  // Leaving a screen closes it.
  useEffect(() => closeDialog, [path]);
  useEffect(() => {
    if (!current) return dialog.current?.close();
    dialog.current?.showModal();
    const field = dialog.current?.querySelector<HTMLElement>("textarea, input");
    (field ?? dialog.current?.querySelector("button"))?.focus();
  }, [current]);
  return (
    <dialog
      ref={dialog}
      aria-label={current?.title}
      // The event comes late, perhaps after another dialog has opened.
      onClose={({ currentTarget }) => currentTarget.open || closeDialog()}
    >
      {current && (
        <Fragment key={current.title}>
          <header>
            <h2>{current.title}</h2>
            <button type="button" className="icon-button" aria-label="Close" onClick={closeDialog}>
              <X />
            </button>
          </header>
          {current.content}
        </Fragment>
      )}
    </dialog>
  );
}

type Question = {
  title: string;
  detail: string;
  action: string;
  refusal?: string;
  act: () => void;
};

export function askFirst({ title, detail, action, refusal = "Cancel", act }: Question) {
  openDialog(
    title,
    <form method="dialog" className="confirm">
      <p>{detail}</p>
      <div className="buttons">
        <button type="submit" className="button">
          {refusal}
        </button>
        <button type="submit" className="button primary" onClick={act}>
          {action}
        </button>
      </div>
    </form>,
  );
}
