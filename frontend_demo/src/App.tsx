import { useReactiveVar } from "@apollo/client/react";
import { Redirect, Route, Switch } from "wouter";
import { sessionAccount } from "./api/session";
import { Layout } from "./components/Layout";
import { Toast } from "./components/Toast";
import { signInPath } from "./navigation";
import { Session } from "./Session";
import { Bookmarks } from "./screens/Bookmarks";
import { Explore } from "./screens/Explore";
import { Group } from "./screens/Group";
import { Groups } from "./screens/Groups";
import { Home } from "./screens/Home";
import { Likers } from "./screens/Likers";
import { List, Lists } from "./screens/Lists";
import { NotFound } from "./screens/NotFound";
import { Notifications } from "./screens/Notifications";
import { Profile } from "./screens/Profile";
import { Search } from "./screens/Search";
import { Settings } from "./screens/Settings";
import { Tag } from "./screens/Tag";
import { Thread } from "./screens/Thread";
import { Welcome } from "./screens/Welcome";

// A new route also goes into SCREENS in fanline/server/web.py.
const PROFILE = /^\/@(?<handle>[^/]+)(?:\/(?<tab>replies|followers|following))?\/?$/;
const PERSONAL = /^\/(?:settings|notifications|bookmarks|lists|your-groups)(?:\/|$)/;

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
            <Route path={PERSONAL}>{() => <Redirect to={signInPath()} replace />}</Route>
          )}
          <Route>
            <Layout>
              <Switch>
                <Route path="/" component={Home} />
                <Route path="/explore" component={Explore} />
                <Route path="/search" component={Search} />
                <Route path="/notifications" component={Notifications} />
                <Route path="/bookmarks" component={Bookmarks} />
                <Route path="/tags/:tag">{({ tag }) => <Tag key={tag} tag={tag} />}</Route>
                <Route path="/lists" component={Lists} />
                <Route path="/lists/:id/:tab?">
                  {({ id, tab }) => <List key={id} id={id} tab={tab} />}
                </Route>
                <Route path="/groups">{() => <Groups />}</Route>
                <Route path="/your-groups">{() => <Groups areOwn />}</Route>
                <Route path="/groups/:key/:tab?">
                  {({ key, tab }) => <Group key={key} groupKey={key} tab={tab} />}
                </Route>
                <Route path="/posts/:id/likes">{({ id }) => <Likers id={id} />}</Route>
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
