import { useReactiveVar } from "@apollo/client/react";
import { Redirect, Route, Switch } from "wouter";
import { sessionAccount } from "./api/session";
import { Layout } from "./components/Layout";
import { Toast } from "./components/Toast";
import { signInPath } from "./navigation";
import { Session } from "./Session";
import { Home } from "./screens/Home";
import { NotFound } from "./screens/NotFound";
import { Profile } from "./screens/Profile";
import { Search } from "./screens/Search";
import { Settings } from "./screens/Settings";
import { Thread } from "./screens/Thread";
import { Welcome } from "./screens/Welcome";

// A new route also goes into SCREENS in fanline/server/web.py.
const PROFILE = /^\/@(?<handle>[^/]+)(?:\/(?<tab>replies|followers|following))?\/?$/;

export function App() {
  const account = useReactiveVar(sessionAccount);
  return (
    <>
      <Session key={account} account={account}>
        <Switch>
          <Route path="/sign-in">
            <Welcome mode="sign-in" />
          </Route>
          <Route path="/sign-up">
            <Welcome mode="sign-up" />
          </Route>
          {!account && (
            <Route path="/">
              <Welcome mode="sign-in" />
            </Route>
          )}
          {!account && (
            <Route path="/settings/:tab?">{() => <Redirect to={signInPath()} replace />}</Route>
          )}
          <Route>
            <Layout>
              <Switch>
                <Route path="/" component={Home} />
                <Route path="/search" component={Search} />
                <Route path="/settings/:tab?">{({ tab }) => <Settings tab={tab} />}</Route>
                <Route path="/posts/:id">{({ id }) => <Thread key={id} id={id} />}</Route>
                <Route<{ handle: string; tab?: string }> path={PROFILE}>
                  {({ handle, tab }) => <Profile key={handle} handle={handle} tab={tab} />}
                </Route>
                <Route component={NotFound} />
              </Switch>
            </Layout>
          </Route>
        </Switch>
      </Session>
      <Toast />
    </>
  );
}
