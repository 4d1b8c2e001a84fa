/** The menu bar, menus at the pointer, and the command palette: three views of the actions. */
import { Fragment, type JSX } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "../ui/controls";
import { CloseContext, Popup } from "../ui/Dialog";
import { ranked, SearchList } from "../ui/SearchList";
import { useWorkbench, type Spot } from "../workbench";
import { isEnabled, menus, spellKeys, type Action } from "./actions";

export function Keys({ action }: { action: Action }): JSX.Element | null {
  return action.keys ? <kbd>{spellKeys(action.keys[0])}</kbd> : null;
}

export function Menu(props: { label: string; actions: Action[]; onDone: () => void }): JSX.Element {
  const { label, actions, onDone } = props;
  const all = useWorkbench().actions;
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => list.current?.focus(), []);
  const press = (event: KeyboardEvent): void => {
    const items = [...(list.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];
    const at = items.findIndex((item) => item === document.activeElement);
    const next = { ArrowDown: at + 1, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    items.at(next % items.length)?.focus();
  };
  return (
    <div ref={list} class="menu" role="menu" aria-label={label} tabIndex={-1} onKeyDown={press}>
      {actions.map((action, index) => (
        <Fragment key={action.id}>
          {index > 0 && action.group !== actions[index - 1].group && <hr />}
          <button
            role={action.checked === undefined ? "menuitem" : "menuitemcheckbox"}
            aria-checked={action.checked}
            tabIndex={-1}
            disabled={!isEnabled(action)}
            onMouseMove={({ currentTarget }) => currentTarget.focus()}
            onClick={() => {
              onDone();
              all.perform(action);
            }}
          >
            <span class="menu-mark">{action.checked && <Icon name="check" />}</span>
            <span class="grow">{action.label}</span>
            <Keys action={action} />
          </button>
        </Fragment>
      ))}
    </div>
  );
}

export function MenuBar(): JSX.Element {
  const { actions } = useWorkbench();
  const [open, setOpen] = useState<number>();
  const bar = useRef<HTMLDivElement>(null);
  const close = (): void => {
    if (open !== undefined) bar.current?.children[open].querySelector("button")?.focus();
    setOpen(undefined);
  };
  const press = (event: KeyboardEvent, index: number): void => {
    const step = { ArrowRight: 1, ArrowLeft: menus.length - 1 }[event.key];
    if (step) setOpen((index + step) % menus.length);
    else if (event.key === "ArrowDown") setOpen(index);
    else if (event.key === "Escape" && open !== undefined) close();
    else return;
    event.preventDefault();
  };
  return (
    <div
      ref={bar}
      class="menu-bar"
      role="menubar"
      aria-label="Menus"
      onPointerDown={({ target, currentTarget }) => target === currentTarget && close()}
    >
      {menus.map((name, index) => (
        <div key={name} role="none" onKeyDown={(event) => press(event, index)}>
          <button
            class="quiet"
            role="menuitem"
            aria-haspopup="menu"
            aria-expanded={open === index}
            onClick={() => setOpen(index)}
            onMouseEnter={() => open !== undefined && setOpen(index)}
            onFocus={() => setOpen(undefined)}
          >
            {name}
          </button>
          {open === index && (
            <Menu
              label={name}
              actions={actions
                .all()
                .filter(({ menu }) => menu === name)
                .sort((a, b) => (a.group ?? 0) - (b.group ?? 0))}
              onDone={close}
            />
          )}
        </div>
      ))}
    </div>
  );
}

export function ActionButtons({ ids }: { ids: string[] }): JSX.Element {
  const { actions } = useWorkbench();
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const watcher = (): void => redraw({});
    actions.watchers.add(watcher);
    return () => actions.watchers.delete(watcher);
  }, [actions]);
  return (
    <div class="buttons">
      {actions.named(ids).map((action) => (
        <button
          key={action.id}
          type="button"
          disabled={!isEnabled(action)}
          onClick={() => actions.run(action.id)}
        >
          {action.label}
        </button>
      ))}
    </div>
  );
}

export function ContextMenu({ at, ids }: { at: Spot; ids: string[] }): JSX.Element {
  const actions = useWorkbench().actions.named(ids).filter(isEnabled);
  return (
    <Popup label="Menu" at={at}>
      <Menu label="Actions" actions={actions} onDone={useContext(CloseContext)} />
    </Popup>
  );
}

export function CommandPalette(): JSX.Element {
  const close = useContext(CloseContext);
  const all = useWorkbench().actions;
  const actions = all.all().filter(isEnabled);
  return (
    <Popup label="Commands">
      <SearchList
        label="Search the commands"
        search={(text) => ranked(actions, text, ({ label, menu }) => [label, menu ?? ""])}
        draw={(action) => (
          <>
            <span class="grow clipped">
              {action.label} <span class="muted">{action.menu}</span>
            </span>
            <Keys action={action} />
          </>
        )}
        onChoose={(action) => {
          close();
          all.perform(action);
        }}
      />
    </Popup>
  );
}
