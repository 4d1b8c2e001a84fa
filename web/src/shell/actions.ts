/** One list of what the user can do. It feeds the menus, the shortcuts and the command palette. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { useWorkbench } from "../workbench";

export const menus = ["File", "Edit", "View", "Model", "Run", "Help"] as const;

export interface Action {
  id: string;
  label: string;
  /** Without one it is only in the command palette, and in menus that name it. */
  menu?: (typeof menus)[number];
  /** Groups are in the order of their numbers, with a line between them. */
  group?: number;
  /** Such as "Mod+Shift+Z", where Mod is Ctrl, or Command on a Mac. Menus show the first. */
  keys?: string[];
  /** The keys work in a text field too. */
  whileTyping?: boolean;
  /** They work in a `LiveField` whose text has taken effect. */
  inSettledField?: boolean;
  enabled?: boolean;
  checked?: boolean;
  run: () => unknown;
}

export class ActionList {
  readonly sources = new Set<{ current: Action[] }>();
  /** Each is told when an action may have become possible, or ceased to be. */
  readonly watchers = new Set<() => void>();

  constructor(private readonly onError: (error: unknown) => void) {}

  perform(action: Action): void {
    Promise.resolve(action.run()).catch(this.onError);
  }

  all(): Action[] {
    return [...this.sources].flatMap((source) => source.current);
  }

  named(ids: string[]): Action[] {
    const all = this.all();
    return ids.flatMap((id) => all.filter((action) => action.id === id));
  }

  run(id: string): void {
    for (const action of this.named([id]).filter(isEnabled)) this.perform(action);
  }

  /** Does what the key stands for, unless something else has used it. */
  press(event: KeyboardEvent): void {
    if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
    const typing = isTextField(event.target);
    const isSettled = event.target instanceof Element && event.target.matches("[data-settled]");
    const action = this.all().find(
      (one) =>
        isEnabled(one) &&
        (!typing || one.whileTyping === true || (isSettled && one.inSettledField)) &&
        one.keys?.some((keys) => matches(keys, event)),
    );
    if (!action) return;
    event.preventDefault();
    this.perform(action);
  }
}

/** Offers the actions for as long as the component is on the page. */
export function useActions(actions: Action[]): void {
  const { sources, watchers } = useWorkbench().actions;
  const source = useRef(actions);
  source.current = actions;
  useLayoutEffect(() => {
    sources.add(source);
    return () => sources.delete(source);
  }, [sources]);
  const possible = actions.map(isEnabled).join();
  useLayoutEffect(() => watchers.forEach((watcher) => watcher()), [watchers, possible]);
}

export function isEnabled(action: Action): boolean {
  return action.enabled !== false;
}

function isTextField(target: EventTarget | null): boolean {
  return (
    target instanceof Element &&
    target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=range])")
  );
}

function partsOf(keys: string): string[] {
  return keys.split(/\+(?!$)/);
}

function matches(keys: string, event: KeyboardEvent): boolean {
  const parts = partsOf(keys);
  const key = parts[parts.length - 1].toLowerCase();
  // Whether a sign takes Shift depends on the keyboard.
  const isSign = /^[^a-z]$/.test(key);
  return (
    key === event.key.toLowerCase() &&
    parts.includes("Mod") === (event.ctrlKey || event.metaKey) &&
    parts.includes("Alt") === event.altKey &&
    (isSign || parts.includes("Shift") === event.shiftKey)
  );
}

const onMac = navigator.userAgent.includes("Mac");
const spellings: Partial<Record<string, string>> = onMac
  ? { Mod: "⌘", Shift: "⇧", Alt: "⌥", Delete: "⌫", Enter: "↩", Escape: "Esc" }
  : { Mod: "Ctrl", Delete: "Del", Escape: "Esc" };

export function spellKeys(keys: string): string {
  return partsOf(keys)
    .map((part) => spellings[part] ?? part)
    .join(onMac ? "" : "+");
}
