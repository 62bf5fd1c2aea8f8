import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { createPortal } from "react-dom";

type Props = { title: string; onClose: () => void; children: (close: () => void) => ReactNode };

/** Open for as long as it is rendered. The browser traps the focus, and gives it back on `close`. */
export function Dialog({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.focus();
  }, []);
  return createPortal(
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <button type="button" className="icon-button" aria-label="Close" onClick={close}>
          <X />
        </button>
      </header>
      {children(close)}
    </dialog>,
    document.body,
  );
}

type ConfirmProps = {
  title: string;
  action: string;
  onConfirm: () => void;
  onClose: () => void;
  children: ReactNode;
};

export function Confirm({ title, action, onConfirm, onClose, children }: ConfirmProps) {
  return (
    <Dialog title={title} onClose={onClose}>
      {() => (
        <form method="dialog" className="confirm">
          <p>{children}</p>
          <div className="buttons">
            <button type="submit" className="button">
              Cancel
            </button>
            <button type="submit" className="button primary" onClick={onConfirm}>
              {action}
            </button>
          </div>
        </form>
      )}
    </Dialog>
  );
}
