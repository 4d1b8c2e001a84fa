import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Breakpoint } from "../core/running";
import { IconButton, Section } from "../ui/controls";
import { Check, LiveField } from "../ui/fields";
import { counted, sentence } from "../ui/format";
import { useWorkbench } from "../workbench";
import { toggleLine, useBreaking } from "./useDebugging";

/** Shows the new state at once, though its command may have to wait for a run. */
function Switch(props: {
  label: string;
  about?: string;
  checked: boolean;
  line: string;
}): JSX.Element {
  const { complain } = useWorkbench();
  const send = useBreaking();
  const [wanted, setWanted] = useState<boolean>();
  const flip = (on: boolean): void => {
    if (wanted !== undefined) return;
    setWanted(on);
    void send(props.line)
      .catch(complain)
      .then(() => setWanted(undefined));
  };
  return <Check {...props} checked={wanted ?? props.checked} onChange={flip} />;
}

function BreakpointCard({ breakpoint }: { breakpoint: Breakpoint }): JSX.Element {
  const { complain, reveal } = useWorkbench();
  const send = useBreaking();
  const { number, kind, node, condition, enabled, hits } = breakpoint;
  const text =
    kind === "condition"
      ? "At any node"
      : sentence(breakpoint.text.replace(`, if ${condition}`, ""));
  const remove = (): void => {
    send(`unbreak ${number}`).catch(complain);
  };
  return (
    <div class="card breakpoint" role="group" aria-label={`Breakpoint ${number}`}>
      <div class="row">
        <div class="grow">
          <Switch
            label={text}
            about={hits ? counted(hits, "hit") : ""}
            checked={enabled}
            line={`${enabled ? "disable" : "enable"} ${number}`}
          />
        </div>
        {node && (
          <IconButton
            icon="search"
            label="Find it in the graph"
            onClick={() => reveal({ kind: "node", id: node.id })}
          />
        )}
        <IconButton icon="close" label="Remove it" onClick={remove} />
      </div>
      <LiveField
        label="Only if"
        mono
        value={condition}
        placeholder="such as max($) > 100"
        onCommit={(next) => send(`condition ${number} ${next}`)}
      />
    </div>
  );
}

export function Breakpoints(): JSX.Element {
  const { status } = useWorkbench();
  const send = useBreaking();
  const all = status.debugger?.breakpoints ?? [];
  const nans = all.filter(({ kind }) => kind === "nan");
  const isPlainNan = ({ kind, enabled, condition }: Breakpoint): boolean =>
    kind === "nan" && enabled && !condition;
  return (
    <Section title="Breakpoints">
      <Switch
        label="Stop on NaN or infinity"
        checked={nans.length > 0}
        line={toggleLine(nans, "nan")}
      />
      {all.map((one) => !isPlainNan(one) && <BreakpointCard key={one.number} breakpoint={one} />)}
      <div class="adding">
        <LiveField
          label="Stop at"
          mono
          value=""
          placeholder="a node, Conv, or max($) > 100"
          onCommit={(text) => send(`break ${text}`)}
        />
      </div>
      <p class="muted">
        Or click the dot at the left of a node. In a condition, <code>$</code> is the value that has
        just been made.
      </p>
    </Section>
  );
}
