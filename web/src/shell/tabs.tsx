/** The tabs of the side panel and of the dock. To add one, list it here. */
import type { ComponentType } from "preact";
import { HistoryPanel } from "../panels/HistoryPanel";
import { Inspector } from "../panels/Inspector";
import { ProblemsPanel } from "../panels/ProblemsPanel";
import { RunPanel } from "../panels/RunPanel";
import type { Workbench } from "../workbench";

export interface Tab {
  id: string;
  label: string;
  /** Made when it is first shown, and kept from then on unless it is `fleeting`. */
  Panel: ComponentType;
  fleeting?: boolean;
  badge?: (workbench: Workbench) => number;
}

export const sideTabs: Tab[] = [
  { id: "inspect", label: "Inspect", Panel: Inspector },
  { id: "run", label: "Inputs and outputs", Panel: RunPanel },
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
];
