import "@fontsource-variable/figtree";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { resumeSession } from "./api/session";
import { keepPlaces } from "./place";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/posts.css";
import "./styles/screens.css";

keepPlaces();
await resumeSession();
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
