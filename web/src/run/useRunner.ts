import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, type Core } from "../core/core";
import type { Debugger } from "../core/running";
import type { EditReply, Status } from "../core/types";
import { useInputs, type Inputs } from "./useInputs";
import { useWork, type Work } from "./useWork";

export interface Runner extends Work, Inputs {
  runError: string | undefined;
  /** Where the run waits for the user, if it does. */
  paused: Debugger | undefined;
  /** Sends a line that starts a run, or moves in one. With `anew`, one that has ended starts over. */
  move: (line: string, anew?: boolean) => void;
  /** Sends a line that changes the run's values or settings. Throws if it is refused. */
  adjust: (line: string) => Promise<EditReply | undefined>;
  live: boolean;
  setLive: (live: boolean) => void;
  /** The results are about to be brought up to date. */
  isFollowing: boolean;
  /** Brings the results up to date once, as live mode does. */
  update: () => void;
  /** Ends an update that is under way, since the core refuses edits meanwhile. */
  giveWay: () => Promise<void>;
}

const restMilliseconds = 120;
const waitingStates = ["start", "step", "breakpoint", "interrupted"];

export function useRunner(core: Core, opened: Status, revision: number): Runner {
  const [runError, setRunError] = useState<string>();
  // Not remembered, since the next model may be far too large to run unasked.
  const [live, setLive] = useState(false);
  /** An object for each wish for fresh results. */
  const [wish, setWish] = useState<object>();
  const [isUpdating, setUpdating] = useState(false);
  const queue = useWork(core, opened, revision);
  const { status, work, workMeanwhile } = queue;
  const update = (): void => setWish({});
  const inputs = useInputs(core, queue, () => {
    setRunError(undefined);
    if (live) update();
  });
  const session = status.debugger;
  const waits = session && waitingStates.includes(session.state);
  // An update that has given way is no pause of the user's.
  const paused = waits && !(isUpdating && session.state === "interrupted") ? session : undefined;

  const send = async (line: string): Promise<void> => {
    inputs.checkInputs();
    await core.send(line).catch((cause: unknown) => {
      throw new Error(`No results: ${messageOf(cause)}`, { cause });
    });
    setRunError(undefined);
  };
  const complain = (error: unknown): false => {
    setRunError(messageOf(error));
    return false;
  };
  const grant = useRef<() => Promise<void>>();
  grant.current = async () => {
    const isWanted = !paused && status.feeds.length + status.outputs.length > 0;
    const task = (): Promise<void> => {
      setUpdating(true);
      return send("run --keep --through");
    };
    const hasYielded = isWanted && (await workMeanwhile("Updating", task).catch(complain));
    setUpdating(hasYielded);
    setWish((now) => (hasYielded ? {} : now === wish ? undefined : now));
  };

  useEffect(() => {
    setRunError(undefined);
    if (live) setWish({});
  }, [live, revision]);
  // The console may have made a run that went well.
  const hasFailed = session?.state === "failed";
  useEffect(() => {
    if (!hasFailed) setRunError(undefined);
  }, [hasFailed]);
  useEffect(() => {
    if (!wish) return undefined;
    const timer = setTimeout(() => void grant.current?.(), restMilliseconds);
    return () => clearTimeout(timer);
  }, [wish]);

  return {
    ...queue,
    ...inputs,
    runError,
    paused,
    move(line, anew) {
      setWish(undefined);
      const task = async (): Promise<void> => {
        setWish(undefined);
        setUpdating(false);
        // An earlier step in the queue may have done that already.
        if (anew && (await core.ask("status")).debugger?.state === "finished") await send("start");
        await send(line);
      };
      work("Running", task).catch(complain);
    },
    async adjust(line) {
      const reply = await work("Working", () => core.send(line));
      if (live || session?.state === "finished") update();
      return reply;
    },
    live,
    setLive(isOn) {
      setLive(isOn);
      if (!isOn) setWish(undefined);
    },
    isFollowing: live || wish !== undefined,
    update,
  };
}
