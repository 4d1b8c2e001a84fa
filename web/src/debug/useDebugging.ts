/** The debugger's actions, and its marks on the graph. */
import { useEffect, useMemo, useRef } from "preact/hooks";
import { byId } from "../core/core";
import type { Breakpoint } from "../core/running";
import { useMark } from "../graph/marks";
import { useActions } from "../shell/actions";
import type { IconName } from "../ui/controls";
import { useWorkbench, type Workbench } from "../workbench";

interface Move {
  line: string;
  label: string;
  icon: IconName;
  key?: string;
  /** Without it, it also starts a run. */
  needs?: "run" | "pause" | "depth";
}

export const moves: Move[] = [
  { line: "back", label: "Step back", icon: "stepBack", key: "Shift+F7", needs: "run" },
  { line: "step", label: "Step", icon: "step", key: "F7" },
  { line: "next", label: "Step over", icon: "stepOver", key: "F8" },
  { line: "finish", label: "Step out", icon: "stepOut", key: "Shift+F8", needs: "depth" },
  { line: "continue", label: "Continue", icon: "play", key: "F9", needs: "pause" },
  { line: "run --keep --through", label: "Run to the end", icon: "toEnd", needs: "pause" },
];

export function isPossible({ needs }: Move, { status, paused, isSlow }: Workbench): boolean {
  const { state = "idle", place = [] } = status.debugger ?? {};
  if (isSlow) return false;
  if (needs === "run") return state !== "idle" && state !== "start";
  const waits = paused !== undefined || state === "failed";
  return !needs || (waits && (needs === "pause" || place.length > 1));
}

export function perform({ line, needs }: Move, { status, move }: Workbench): void {
  move(line, !needs && status.debugger?.state === "finished");
}

/** Sends a line about breakpoints. Throws if it is refused. */
export function useBreaking(): (line: string) => Promise<unknown> {
  const { core, work } = useWorkbench();
  return (line) => work("Working", () => core.send(line));
}

/** Takes those breakpoints away, or if there are none, sets one. */
export function toggleLine(those: Breakpoint[], where: string): string {
  return those.length ? `unbreak ${those.map(({ number }) => number).join(" ")}` : `break ${where}`;
}

export function useDebugging(): void {
  const workbench = useWorkbench();
  const { status, paused, selection, move, notify, complain, isSlow } = workbench;
  const send = useBreaking();
  const { breakpoints = [], state, place } = status.debugger ?? {};
  const nans = breakpoints.filter(({ kind }) => kind === "nan");
  const chosen = selection.length === 1 && selection[0].kind === "node" ? selection[0].id : -1;
  const toggle = (id: number): void => {
    const those = breakpoints.filter(({ node }) => node?.id === id);
    const wider = breakpoints.find(({ enabled, covers }) => enabled && covers.includes(id));
    if (wider && !those.length) {
      notify(`That dot belongs to the breakpoint ${wider.text}.`);
      workbench.showTab("debug");
      return;
    }
    send(toggleLine(those, `node ${byId(id)}`)).catch(complain);
  };
  const latest = useRef({ ...workbench, toggle });
  latest.current = { ...workbench, toggle };

  const dotted = breakpoints
    .flatMap(({ node, covers, enabled }) => (enabled ? (node?.id ?? covers) : []))
    .join();
  useMark(
    "breakpoints",
    useMemo(
      () => ({
        nodes: new Set(dotted ? dotted.split(",").map(Number) : []),
        toggle: (id: number) => latest.current.toggle(id),
      }),
      [dotted],
    ),
  );

  const isPaused = paused !== undefined;
  const current = isPaused || state === "failed" ? place?.at(-1)?.node?.id : undefined;
  useMark("current", current);
  useEffect(() => {
    // Live mode fails often while a model is half built, and must leave the view alone.
    if (current !== undefined && (isPaused || !latest.current.live))
      latest.current.reveal({ kind: "node", id: current });
  }, [current, isPaused]);
  useEffect(() => {
    if (isPaused) latest.current.showTab("debug");
  }, [isPaused]);

  useActions([
    ...moves.map((one) => ({
      id: `debug-${one.icon}`,
      label: one.label,
      menu: "Run" as const,
      group: 1,
      keys: one.key ? [one.key] : undefined,
      whileTyping: true,
      enabled: isPossible(one, workbench),
      run: () => perform(one, workbench),
    })),
    {
      id: "until",
      label: "Run to this node",
      menu: "Run",
      group: 1,
      enabled: chosen >= 0 && !isSlow,
      run() {
        if (!paused) move("start");
        move(`until ${byId(chosen)}`);
      },
    },
    {
      id: "breakpoint",
      label: "Breakpoint",
      menu: "Run",
      group: 2,
      keys: ["B"],
      enabled: chosen >= 0,
      checked: breakpoints.some(({ node }) => node?.id === chosen),
      run: () => toggle(chosen),
    },
    {
      id: "break-nan",
      label: "Stop on NaN or infinity",
      menu: "Run",
      group: 2,
      checked: nans.length > 0,
      run: () => send(toggleLine(nans, "nan")),
    },
  ]);
}
