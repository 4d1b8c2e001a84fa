/** The controls around the edges of the canvas. */
import { Fragment, type ComponentChildren, type JSX } from "preact";
import { useState } from "preact/hooks";
import { spellKeys } from "../shell/actions";
import { Choice, Icon, IconButton, type IconName } from "../ui/controls";
import { useWorkbench } from "../workbench";
import type { Warmth } from "./look";
import { useWatcher } from "./Overlays";
import type { Stage } from "./stage";

export type Tool = "pan" | "select";

function percentage(scale: number): string {
  return scale < 0.01 ? "<1%" : `${Math.round(100 * scale)}%`;
}

export function Toolbar(props: { stage: Stage; tool: Tool; onTool: (tool: Tool) => void }) {
  const { viewport, scene } = props.stage;
  const { actions } = useWorkbench();
  const [zoom, setZoom] = useState(percentage(viewport.camera.scale));
  useWatcher(viewport, () => setZoom(percentage(viewport.camera.scale)));
  const button = (id: string, icon: IconName, label: string): JSX.Element => (
    <IconButton icon={icon} label={label} onClick={() => actions.run(id)} />
  );
  const tool = (name: Tool, icon: IconName, label: string): JSX.Element => (
    <button
      class="quiet square"
      title={label}
      aria-label={label}
      aria-pressed={props.tool === name}
      onClick={() => props.onTool(name)}
    >
      <Icon name={icon} />
    </button>
  );
  return (
    <div class="graph-panel graph-tools" role="toolbar" aria-label="Canvas">
      {tool("pan", "hand", "Drag to pan")}
      {tool("select", "marquee", `Drag to select (or hold ${spellKeys("Shift")})`)}
      <hr />
      {button("zoom-out", "minus", "Zoom out")}
      <button
        class="quiet"
        title="Back to 100%"
        data-testid="zoom"
        onClick={() => actions.run("zoom-actual")}
      >
        {zoom}
      </button>
      {button("zoom-in", "plus", "Zoom in")}
      {button("zoom-fit", "fit", "Show the whole graph")}
      <hr />
      {button("tidy", "tidy", "Tidy the layout")}
      {scene.canFold && button("fold-all", "fold", "Fold all")}
      {scene.canFold && button("unfold-all", "unfold", "Unfold all")}
    </div>
  );
}

export function Breadcrumb({ stage }: { stage: Stage }): JSX.Element | null {
  const { crumbs } = stage.scene;
  if (crumbs.length < 2) return null;
  return (
    <nav class="graph-panel graph-crumbs" aria-label="Breadcrumb">
      {crumbs.map(({ title, owner, siblings }, index) => {
        const below = crumbs.length - 1 - index;
        const name = owner ? owner.name || owner.operator : title;
        return (
          <Fragment key={index}>
            {index > 0 && <span class="muted">›</span>}
            {below ? (
              <button class="quiet clipped" onClick={() => void stage.leave(below)}>
                {siblings.length > 1 ? `${name}: ${title}` : name}
              </button>
            ) : (
              <strong class="clipped" aria-current="location">
                {name}
              </strong>
            )}
            {!below && owner && (
              <Choice
                label="Subgraph"
                options={siblings.map((sibling) => [sibling, sibling])}
                value={title}
                onChange={(sibling) => void stage.enter(owner.id, sibling)}
              />
            )}
          </Fragment>
        );
      })}
    </nav>
  );
}

/** Tells what the canvas is in the middle of. */
export function Banner(props: { label: string; onClose: () => void; children: ComponentChildren }) {
  return (
    <div class="graph-panel graph-banner" role="group" aria-label={props.label}>
      {props.children}
      <IconButton
        icon="close"
        label={`End the ${props.label.toLowerCase()}`}
        onClick={props.onClose}
      />
    </div>
  );
}

export function Legend({ warmth }: { warmth: Warmth }): JSX.Element {
  const { title, format, logarithmic, onClose } = warmth.heat;
  const isFlat = warmth.least === warmth.most;
  return (
    <div class="graph-panel graph-legend" role="group" aria-label="Legend">
      <header>
        <strong class="clipped">{title}</strong>
        {onClose && <IconButton icon="close" label="Stop colouring" onClick={onClose} />}
      </header>
      <div class="graph-ramp" />
      <footer class="muted">
        <span>{format(isFlat ? 0 : warmth.least)}</span>
        <span>{logarithmic && !isFlat && "log"}</span>
        <span>{format(warmth.most)}</span>
      </footer>
    </div>
  );
}
