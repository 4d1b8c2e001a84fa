"""Runs a model over many .npy files on a Dask cluster, and saves each one's outputs as an .npz.

Each file is one batch for the model's only input. The workers need onnxlab, and must reach the
files. They do not need the model's file: the session travels to each of them once.
"""

import argparse
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster, as_completed

import onnxlab


def predict(session: onnxlab.InferenceSession, batch: Path, folder: Path) -> Path:
    results = session.run(None, {session.get_inputs()[0].name: np.load(batch)})
    names = [output.name for output in session.get_outputs()]
    saved = folder / f"{batch.stem}.npz"
    np.savez(saved, **dict(zip(names, results, strict=True)))
    return saved


def predict_all(client: Client, model: Path, batches: list[Path], folder: Path) -> None:
    options = onnxlab.SessionOptions()
    options.intra_op_num_threads = 1  # Dask's threads fill the cores, and share the weights.
    session = client.scatter(onnxlab.InferenceSession(model, options), broadcast=True, hash=False)
    folder.mkdir(parents=True, exist_ok=True)
    jobs = [client.submit(predict, session, path.resolve(), folder.resolve()) for path in batches]
    for job in as_completed(jobs):
        print(job.result())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("batches", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--scheduler", help="a cluster's address (default: start a local one)")
    parser.add_argument("--workers", type=int, help="the processes of a local cluster")
    args = parser.parse_args()
    if len({path.stem for path in args.batches}) < len(args.batches):
        parser.error("two batches have the same name, so their results would too")
    if args.scheduler:
        with Client(args.scheduler) as client:
            predict_all(client, args.model, args.batches, args.output)
        return
    cluster = LocalCluster(n_workers=args.workers, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        predict_all(client, args.model, args.batches, args.output)


if __name__ == "__main__":
    main()
