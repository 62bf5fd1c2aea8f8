// GraphiQL, acting as whoever is signed in to the web client, or else as the first demo account.
import { useReactiveVar } from "@apollo/client/react";
import { GraphiQL } from "graphiql";
import "graphiql/setup-workers/vite";
import "graphiql/style.css";
import { createRoot } from "react-dom/client";
import { EXAMPLES } from "./examples";
import { findIdentity, identity, transport } from "./transport";
import "./page.css";

const TABS = EXAMPLES.map((query) => ({ query }));

function Explorer() {
  const handle = useReactiveVar(identity)?.handle;
  return (
    <GraphiQL transport={transport} defaultTabs={TABS} defaultEditorToolsVisibility={false}>
      <GraphiQL.Footer>
        <p className="identity">
          {handle ? `Requests are sent as @${handle}.` : "Not signed in: run the SignIn tab."} To
          send another token, add <code>{'{"Authorization": "Bearer …"}'}</code> under Headers.
        </p>
      </GraphiQL.Footer>
    </GraphiQL>
  );
}

// If the server does not answer, GraphiQL's own first request shows the error.
findIdentity().finally(() =>
  createRoot(document.getElementById("root") as HTMLElement).render(<Explorer />),
);
