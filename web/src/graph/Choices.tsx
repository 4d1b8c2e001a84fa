import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Menu } from "../shell/menus";
import { CloseContext, Popup } from "../ui/Dialog";
import type { Spot } from "../workbench";

export interface Option {
  label: string;
  run: () => unknown;
}

/** Asks which port was meant. */
export function Choices(props: { title: string; at: Spot; options: Option[] }): JSX.Element {
  const actions = props.options.map((option, index) => ({ ...option, id: `${index}` }));
  return (
    <Popup label={props.title} at={props.at}>
      <p class="graph-question">{props.title}</p>
      <Menu label={props.title} actions={actions} onDone={useContext(CloseContext)} />
    </Popup>
  );
}
