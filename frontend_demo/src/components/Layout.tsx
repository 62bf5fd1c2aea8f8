import { House, LogIn, Search, Settings, UserRound } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import logo from "../logo.svg";
import { profilePath, signInPath } from "../navigation";
import { useRecheckedPosts } from "../posts/recheck";
import { useSession, useViewer } from "../Session";
import { Dialog } from "./Dialog";
import { Avatar, Name } from "./Identity";
import { SearchBox } from "./SearchBox";
import { Trends } from "./Trends";

export function Layout({ children }: { children: ReactNode }) {
  const { isSignedIn } = useSession();
  const viewer = useViewer();
  const [path] = useLocation();
  useRecheckedPosts();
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
        {isSignedIn && <Destination href="/" icon={<House />} label="Home" />}
        <Destination href="/search" icon={<Search />} label="Search" />
        {viewer && (
          <Destination
            href={profilePath(viewer.user.handle)}
            icon={<UserRound />}
            label="Profile"
          />
        )}
        {isSignedIn ? (
          <Destination href="/settings" icon={<Settings />} label="Settings">
            {!!viewer?.followRequestCount && (
              <span className="badge">
                {viewer.followRequestCount}
                <span className="visually-hidden"> follow requests</span>
              </span>
            )}
          </Destination>
        ) : (
          <Destination href={signInPath()} icon={<LogIn />} label="Sign in" />
        )}
        {viewer && (
          <Link href={profilePath(viewer.user.handle)} className="account">
            <Avatar user={viewer.user} />
            <Name user={viewer.user} />
          </Link>
        )}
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

type DestinationProps = { href: string; icon: ReactNode; label: string; children?: ReactNode };

function Destination({ href, icon, label, children }: DestinationProps) {
  const [path] = useLocation();
  const isCurrent = path === href || path.startsWith(`${href}/`);
  return (
    <Link href={href} className="destination" aria-current={isCurrent ? "page" : undefined}>
      {icon}
      <span className="label">{label}</span>
      {children}
    </Link>
  );
}
