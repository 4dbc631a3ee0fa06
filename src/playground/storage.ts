import type { Session } from "./session.ts";

const KEY = "tessera-playground";

/** The input on show, and those that it replaced, the latest first. */
export interface Desk {
  readonly session: Session;
  readonly earlier: readonly Session[];
}

/** What this tab held before it was reloaded. A file that is too large to edit is not kept, since it has no edits. */
export function storedSessions(): Session[] {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
  } catch {
    return [];
  }
}

/** Gives false if the browser has no room, or allows no storage. */
export function store({ session, earlier }: Desk): boolean {
  try {
    sessionStorage.setItem(KEY, JSON.stringify([session, ...earlier].filter(({ file }) => !file)));
    return true;
  } catch {
    return false;
  }
}
