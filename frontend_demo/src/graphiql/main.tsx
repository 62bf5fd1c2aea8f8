// GraphiQL, acting as whoever is signed in to the web client, or else as the first demo account.
import { useReactiveVar } from "@apollo/client/react";
import { GraphiQL } from "graphiql";
import "graphiql/setup-workers/vite";
import "graphiql/style.css";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { whoseToken } from "../api/server";
import { sessionAccount } from "../api/session";
import { EXAMPLES } from "./examples";
import { storage } from "./storage";
import { demoToken, findIdentity, ownToken, transport } from "./transport";
import "./page.css";

const TABS = EXAMPLES.map((query) => ({ query }));

function Explorer() {
  const [headers, setHeaders] = useState("");
  return (
    <GraphiQL
      transport={transport}
      storage={storage}
      defaultTabs={TABS}
      defaultEditorToolsVisibility={false}
      onEditHeaders={setHeaders}
      onTabChange={({ tabs, activeTabIndex }) => setHeaders(tabs[activeTabIndex]?.headers ?? "")}
    >
      <GraphiQL.Footer>
        <Identity headers={headers} />
      </GraphiQL.Footer>
    </GraphiQL>
  );
}

function Identity({ headers }: { headers: string }) {
  const account = useReactiveVar(sessionAccount);
  const isDemo = useReactiveVar(demoToken) && !account;
  const typed = /^(?!\s*\/\/).*"authorization"\s*:\s*"(?:Bearer )?([^"]*)"/im.exec(headers)?.[1];
  const token = typed ?? ownToken();
  const [owner, setOwner] = useState<{ token: string; handle?: string }>();
  useEffect(() => {
    let isCurrent = true;
    if (token)
      whoseToken(token).then((user) => isCurrent && setOwner({ token, handle: user?.handle }));
    return () => {
      isCurrent = false;
    };
  }, [token]);

  const handle = owner?.token === token && owner.handle;
  const sentAs = handle && `Requests are sent as @${handle}`;
  if (typed !== undefined) {
    return (
      <p className="identity">{sentAs || "Requests are sent"} with the token under Headers.</p>
    );
  }
  return (
    <p className="identity">
      {sentAs
        ? `${sentAs}${isDemo ? ", a demo account" : ""}.`
        : "Not signed in: run the SignIn tab."}{" "}
      To send another token, add <code>{'{"Authorization": "Bearer …"}'}</code> under Headers.
    </p>
  );
}

// If the server does not answer, GraphiQL's own first request shows the error.
findIdentity().finally(() =>
  createRoot(document.getElementById("root") as HTMLElement).render(<Explorer />),
);
