import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

export function useWindowEvent<Name extends keyof WindowEventMap>(
  name: Name,
  listener: (event: WindowEventMap[Name]) => void,
): void {
  useLayoutEffect(() => {
    // Capturing comes before the editor, which would paste a dropped file.
    addEventListener(name, listener, true);
    return (): void => removeEventListener(name, listener, true);
  });
}

/** While `area` is on show, it gets these keys wherever the focus is, unless that is a control which uses them. */
export function useKeys<Move>(
  area: RefObject<HTMLElement | null>,
  moves: Readonly<Record<string, Move>>,
  onMove: (move: Move) => void,
): void {
  useWindowEvent("keydown", (event) => {
    const isTaken =
      event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, .cm-editor");
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (isTaken || !isPlain || !area.current?.offsetParent || !Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    onMove(moves[event.key]);
  });
}
