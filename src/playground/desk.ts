import { useState } from "preact/hooks";
import { EXAMPLES } from "./examples.ts";
import { DEFAULT_SETTINGS, type Session } from "./session.ts";
import { type Desk, store, storedSessions } from "./storage.ts";
import { useWindowEvent } from "./window-events.ts";

const MAX_EARLIER = 10;

const haveOneInput = (a: Session, b: Session): boolean => a.text === b.text && a.pipeline === b.pipeline;
const isUsersOwn = (session: Session): boolean => !Object.values(EXAMPLES).some((each) => haveOneInput(each, session));

function replacing({ session, earlier }: Desk, next: Session): Desk {
  const kept = [session, ...earlier].filter((each) => isUsersOwn(each) && !haveOneInput(each, next));
  return { session: next, earlier: kept.slice(0, MAX_EARLIER) };
}

/** A file keeps the pipeline of the input before it, unless that has one of the examples' faulty passes. */
const withoutFaults = (session: Session): Session =>
  session.pipeline.includes("broken-") ? { ...session, ...DEFAULT_SETTINGS, view: session.view } : session;

function restoredDesk(): Desk {
  const [session = Object.values(EXAMPLES)[0], ...earlier] = storedSessions();
  return { session, earlier };
}

export interface DeskActions {
  change(part: Partial<Session>): void;
  /** Shows another input, and keeps the old one within reach. */
  replace(part: Partial<Session>): void;
  /** Shows the latest of the earlier inputs. The one on show goes last, so that all come round in turn. */
  goBack(): void;
}

/** The user's work, which outlasts a reload and the opening of something else. */
export function useDesk(): Desk & DeskActions {
  const [desk, setDesk] = useState(restoredDesk);
  // Phones send only this one.
  useWindowEvent("pagehide", () => store(desk));
  useWindowEvent("beforeunload", (event) => store(desk) || event.preventDefault());
  return {
    ...desk,
    change: (part) => setDesk((old) => ({ ...old, session: { ...old.session, ...part } })),
    replace: (part) => setDesk((old) => replacing(old, { ...withoutFaults(old.session), file: undefined, ...part })),
    goBack: () =>
      setDesk(({ session, earlier: [latest, ...rest] }) => ({
        session: latest,
        earlier: isUsersOwn(session) ? [...rest, session] : rest,
      })),
  };
}
