import type { JSX } from "preact";
import { Dialog } from "../ui/Dialog";
import { useWorkbench } from "../workbench";
import { menus } from "./actions";
import { Keys } from "./menus";

export function Shortcuts(): JSX.Element {
  const actions = useWorkbench()
    .actions.all()
    .filter(({ keys }) => keys);
  return (
    <Dialog title="Keyboard shortcuts" wide>
      {menus.map((menu) => {
        const own = actions.filter((action) => (action.menu ?? "Edit") === menu);
        return (
          own.length > 0 && (
            <div key={menu}>
              <h3>{menu}</h3>
              <ul class="operators">
                {own.map((action) => (
                  <li key={action.id} class="row">
                    <span class="grow">{action.label}</span>
                    <Keys action={action} />
                  </li>
                ))}
              </ul>
            </div>
          )
        );
      })}
    </Dialog>
  );
}
