import { useReactiveVar } from "@apollo/client/react";
import {
  Bell,
  Bookmark,
  Compass,
  House,
  List,
  LogIn,
  Menu,
  Search,
  Settings,
  UserRound,
  UsersRound,
} from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import logo from "../logo.svg";
import { profilePath, signInPath } from "../navigation";
import { useLiveCounts } from "../posts/activity";
import { useRecheckedPosts } from "../posts/recheck";
import { useSession, useViewer } from "../Session";
import { upTo100 } from "../text";
import { closeDialog, Dialog, openDialog } from "./Dialog";
import { Avatar, Name } from "./Identity";
import { SearchBox } from "./SearchBox";
import { Trends } from "./Trends";

export function Layout({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  useRecheckedPosts();
  useLiveCounts();

  return (
    <div className="layout">
      <button
        type="button"
        className="skip button"
        onClick={() => document.querySelector("h1")?.focus()}
      >
        Skip to content
      </button>
      <nav className="navigation" aria-label="Main">
        <Link href="/" className="brand">
          <img src={logo} alt="" />
          <span>Fanline</span>
        </Link>
        {useSession().isSignedIn ? <OwnDestinations /> : <VisitorsDestinations />}
      </nav>
      {/* Before the main column, whose endless lists the keyboard would never get past. */}
      <aside className="rail" aria-label="Discover">
        {path !== "/search" && <SearchBox />}
        <Trends />
      </aside>
      <main>{children}</main>
      <Dialog />
    </div>
  );
}

function VisitorsDestinations() {
  return (
    <>
      <Destination href="/explore" icon={<Compass />} label="Explore" />
      <Destination href="/search" icon={<Search />} label="Search" />
      <Destination href="/groups" icon={<UsersRound />} label="Groups" />
      <Destination href={signInPath()} icon={<LogIn />} label="Sign in" />
    </>
  );
}

function OwnDestinations() {
  const { user, followRequestCount } = useViewer() ?? {};
  const unread = useReactiveVar(useSession().bell.unreadCount);
  const showMore = () => openDialog("More", <MoreDestinations className="menu" />);
  return (
    <>
      <Destination href="/" icon={<House />} label="Home" />
      <Destination href="/explore" icon={<Compass />} label="Explore" />
      <Destination href="/search" icon={<Search />} label="Search" />
      <Destination href="/notifications" icon={<Bell />} label="Notifications">
        <Badge count={unread} of="unread" />
      </Destination>
      <MoreDestinations className="when-wide" />
      <button type="button" className="destination when-narrow" onClick={showMore}>
        <Menu />
        <span className="label">More</span>
        <Badge count={followRequestCount} of="follow requests" />
      </button>
      {user && (
        <Link href={profilePath(user.handle)} className="account">
          <Avatar user={user} />
          <Name user={user} />
        </Link>
      )}
    </>
  );
}

/** Those for which a phone's bar has no room. */
function MoreDestinations({ className }: { className: string }) {
  const viewer = useViewer();
  return (
    <div className={className}>
      <Destination href="/groups" icon={<UsersRound />} label="Groups" />
      <Destination href="/lists" icon={<List />} label="Lists" />
      <Destination href="/bookmarks" icon={<Bookmark />} label="Bookmarks" />
      {viewer && (
        <Destination href={profilePath(viewer.user.handle)} icon={<UserRound />} label="Profile" />
      )}
      <Destination href="/settings" icon={<Settings />} label="Settings">
        <Badge count={viewer?.followRequestCount} of="follow requests" />
      </Destination>
    </div>
  );
}

type DestinationProps = { href: string; icon: ReactNode; label: string; children?: ReactNode };

function Destination({ href, icon, label, children }: DestinationProps) {
  const [path] = useLocation();
  const isCurrent = path === href || path.startsWith(`${href}/`);
  return (
    <Link
      href={href}
      className="destination"
      aria-current={isCurrent ? "page" : undefined}
      onClick={closeDialog}
    >
      {icon}
      <span className="label">{label}</span>
      {children}
    </Link>
  );
}

function Badge({ count, of }: { count?: number; of: string }) {
  if (!count) return null;
  return (
    <span className="badge">
      {upTo100(count)}
      <span className="visually-hidden"> {of}</span>
    </span>
  );
}
