import type { JSX } from "preact";
import { Dialog } from "../ui/Dialog";
import { useWorkbench } from "../workbench";
import { Keys } from "./menus";

export function Shortcuts(): JSX.Element {
  const actions = useWorkbench()
    .actions.all()
    .filter(({ keys }) => keys);
  return (
    <Dialog title="Keyboard shortcuts" wide>
      <ul class="operators">
        {actions.map((action) => (
          <li key={action.id} class="row">
            <span class="grow">{action.label}</span>
            <Keys action={action} />
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
