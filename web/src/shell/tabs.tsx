/** The tabs of the side panel and of the dock. To add one, list it here. */
import type { ComponentType } from "preact";
import { Console } from "../debug/Console";
import { DebugPanel } from "../debug/DebugPanel";
import { HistoryPanel } from "../panels/HistoryPanel";
import { Inspector } from "../panels/Inspector";
import { ProblemsPanel } from "../panels/ProblemsPanel";
import { ComparePanel } from "../reports/ComparePanel";
import { ProfilePanel } from "../reports/ProfilePanel";
import { QuantizePanel } from "../reports/QuantizePanel";
import { RunPanel } from "../run/RunPanel";
import type { Workbench } from "../workbench";

export interface Tab {
  id: string;
  label: string;
  /** Made when it is first shown, and kept from then on unless it is `fleeting`. */
  Panel: ComponentType;
  fleeting?: boolean;
  /** In the dock, it needs room for a table. */
  tall?: boolean;
  badge?: (workbench: Workbench) => number;
}

export const sideTabs: Tab[] = [
  { id: "inspect", label: "Inspect", Panel: Inspector },
  { id: "run", label: "Inputs and outputs", Panel: RunPanel },
  { id: "debug", label: "Debug", Panel: DebugPanel, fleeting: true },
];

export const dockTabs: Tab[] = [
  {
    id: "problems",
    label: "Problems",
    Panel: ProblemsPanel,
    fleeting: true,
    badge: ({ model }) => model.problemCount,
  },
  { id: "history", label: "History", Panel: HistoryPanel, fleeting: true },
  { id: "console", label: "Console", Panel: Console },
  { id: "profile", label: "Profile", Panel: ProfilePanel, tall: true },
  { id: "compare", label: "Compare", Panel: ComparePanel, tall: true },
  { id: "quantize", label: "Quantize", Panel: QuantizePanel, tall: true },
];
