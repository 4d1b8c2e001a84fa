/** What running and debugging add to the menus, the top bar and the canvas. */
import type { JSX } from "preact";
import { DebugBar } from "../debug/DebugBar";
import { useDebugging } from "../debug/useDebugging";
import { spellKeys, useActions, type Action } from "../shell/actions";
import { openToolkit } from "../toolkit/handover";
import { Icon } from "../ui/controls";
import { useStored } from "../ui/stored";
import { useWorkbench } from "../workbench";
import { BackendDialog } from "./BackendDialog";
import { usePreviews } from "./previews";
import { WorkProgress } from "./WorkProgress";
import "./run.css";

export function RunButton(): JSX.Element {
  const { isSlow, working, actions } = useWorkbench();
  return (
    <button
      class="primary"
      data-working={working}
      title={isSlow ? "Stop" : `Run the model (${spellKeys("Mod+Enter")})`}
      onClick={() => actions.run(isSlow ? "stop" : "run")}
    >
      <Icon name={isSlow ? "stop" : "play"} />
      {isSlow ? "Stop" : "Run"}
    </button>
  );
}

export function LiveSwitch(): JSX.Element {
  const { live, setLive } = useWorkbench();
  return (
    <button
      class="quiet switch"
      role="switch"
      aria-checked={live}
      title="Run again after every change"
      onClick={() => setLive(!live)}
    >
      Live
    </button>
  );
}

export function Running(): JSX.Element {
  const workbench = useWorkbench();
  const { move, cancelWork, isSlow, live, setLive, selection, showTab, openDialog } = workbench;
  const [hasPreviews, setHasPreviews] = useStored<boolean>("previews", true);
  const report = (id: string, label: string): Action => ({
    id,
    label,
    menu: "Run",
    group: 5,
    run: () => showTab(id),
  });
  usePreviews(hasPreviews);
  useDebugging();
  useActions([
    {
      id: "run",
      label: "Run the model",
      menu: "Run",
      keys: ["Mod+Enter"],
      whileTyping: true,
      enabled: !isSlow,
      run() {
        // Someone who is looking at a value wants to see that value change.
        const looked = selection.at(0);
        if (looked?.kind !== "value" || looked.end) showTab("run");
        move("run");
      },
    },
    {
      id: "stop",
      label: "Stop",
      menu: "Run",
      keys: ["Mod+."],
      whileTyping: true,
      enabled: isSlow,
      run: cancelWork,
    },
    { id: "live", label: "Live mode", menu: "Run", checked: live, run: () => setLive(!live) },
    {
      id: "inputs",
      label: "Take all inputs from a file…",
      menu: "Run",
      async run() {
        const path = await workbench.chooseFile("A file or folder with the inputs", "data", true);
        if (!path) return;
        showTab("run");
        await workbench.fillInputs(path);
      },
    },
    { id: "backend", label: "Back end…", menu: "Run", run: () => openDialog(<BackendDialog />) },
    report("profile", "Profile"),
    report("compare", "Compare"),
    { ...report("toolkit", "Toolkit: check and time in the browser"), run: openToolkit },
    { ...report("quantize", "Quantize"), menu: "Model" },
    {
      id: "previews",
      label: "Values on the wires",
      menu: "View",
      group: 8,
      checked: hasPreviews,
      run: () => setHasPreviews(!hasPreviews),
    },
  ]);
  return isSlow ? <WorkProgress /> : <DebugBar />;
}
