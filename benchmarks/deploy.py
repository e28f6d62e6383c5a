"""Race whole models as they would be deployed: eager PyTorch, ONNX Runtime, OpenVINO and minimlir.

Usage: python benchmarks/deploy.py [MODEL ...] [--also inductor] [--threads N]
Needs the interop extra, and onnxscript, onnxruntime and openvino.
A model is exported once, into --folder. Each contestant then runs in a fresh process, all in f32.
`inductor` is torch.compile with freezing. `saved` loads what the `minimlir` run has saved.
"""

import argparse
import atexit
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

Run = Callable[[], Sequence[Any]]
Case = tuple[
    Any, Sequence[Any], Any
]  # A module that returns a tuple, its inputs, and their dynamic axes.
Figures = dict[str, float]
QUIET = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
TOLERANCE = 1e-3  # Of the largest expected value.


def case(
    model: Any, call: Callable[..., Any], *inputs: Any, dynamic: Sequence[Sequence[int]] = ()
) -> Case:
    """`call(model, *inputs)` as a module. `dynamic` lists each input's axes of unknown size."""
    import torch

    class Whole(torch.nn.Module):
        def forward(self, *inputs: Any) -> tuple[Any, ...]:
            results = call(self.model, *inputs)
            return results if isinstance(results, tuple) else (results,)

    (whole := Whole()).model = model
    for module in whole.modules():
        module._non_persistent_buffers_set.clear()  # torch-mlir imports only persistent ones.
    axes = tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in dynamic)
    return whole.eval().requires_grad_(False), inputs, (axes,) if axes else None


def pretrained(kind: str, name: str, **options: Any) -> Any:
    import transformers

    return getattr(transformers, kind).from_pretrained(name, dtype="float32", **options)


def noise(*shape: int) -> Any:
    import torch

    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def tokens(*shape: int) -> Any:
    return (noise(*shape).abs() * 4000).long() + 1000


def classifier(name: str) -> Case:
    return case(
        pretrained("AutoModelForImageClassification", name),
        lambda m, x: m(x).logits,
        noise(1, 3, 224, 224),
    )


def untrained(family: str, **config: Any) -> Case:
    """Random weights. Batch norms see one batch first, or the activations would die out."""
    import torch
    import transformers

    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **config))
    for norm in (each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        norm.momentum, norm.weight.data[:] = 1.0, 1.0
    with torch.no_grad():
        model.train()(noise(2, 3, 224, 224))
    return case(model, lambda m, x: m(x).pooler_output, noise(1, 3, 224, 224))


def encoder(name: str, *inputs: Any, dynamic: Sequence[Sequence[int]] = ()) -> Case:
    model = pretrained("AutoModel", name)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    return case(model, lambda m, *xs: m(*xs).last_hidden_state, *inputs, dynamic=dynamic)


def distilbert() -> Case:
    """Four padded sentences of unknown length."""
    (mask := tokens(4, 64).fill_(1))[1:, 40:] = 0
    return encoder("distilbert/distilbert-base-uncased", tokens(4, 64), mask, dynamic=[(1,), (1,)])


def t5() -> Case:
    model = pretrained("AutoModelForSeq2SeqLM", "google-t5/t5-small")
    return case(
        model,
        lambda m, x, y: m(x, decoder_input_ids=y, use_cache=False).logits,
        tokens(1, 64),
        tokens(1, 32),
    )


def predict(model: Any, tokens: Any, *past: Any) -> tuple[Any, ...]:
    """The next token's scores, and the longer KV cache."""
    from transformers import DynamicCache

    cache = DynamicCache(zip(past[::2], past[1::2], strict=True))
    scores = model(tokens, cache=cache, logits_to_keep=1).logits
    return scores, *(x for keys, values, _ in cache for x in (keys, values))


def prefill(name: str) -> Case:
    return case(pretrained("AutoModelForCausalLM", name), predict, tokens(1, 128))


def decode(name: str) -> Case:
    """One token after 128, of which the compilers do not know the number."""
    whole, prompt, _ = prefill(name)
    past = [x.contiguous() for x in whole(*prompt)[1:]]
    return case(whole.model, predict, tokens(1, 1), *past, dynamic=[(), *[(2,)] * len(past)])


MODELS: dict[str, Callable[[], Case]] = {
    "resnet50": partial(classifier, "microsoft/resnet-50"),
    "mobilenet_v2": partial(untrained, "mobilenet_v2"),
    "convnext_tiny": partial(untrained, "convnext", layer_scale_init_value=0.5),
    "dinov2_small": lambda: encoder("facebook/dinov2-small", noise(1, 3, 224, 224)),
    "whisper_encoder": lambda: encoder("openai/whisper-tiny", noise(1, 80, 3000)),
    "distilbert": distilbert,
    "t5_small": t5,
    "gpt2_prefill": partial(prefill, "distilbert/distilgpt2"),
    "gpt2_decode": partial(decode, "distilbert/distilgpt2"),
    "smollm_decode": partial(decode, "HuggingFaceTB/SmolLM2-135M-Instruct"),
}


def export(build: Callable[[], Case], folder: Path) -> None:
    """Both formats come from one traced program. `expected.npz` is written last."""
    import torch
    from torch_mlir import fx

    model, inputs, dynamic = build()
    program = torch.export.export(model, tuple(inputs), dynamic_shapes=dynamic)
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "model.mlir", "w") as file:
        fx.export_and_import(program, output_type="linalg-on-tensors").operation.print(file=file)
    torch.onnx.export(program, f=folder / "model.onnx", external_data=True, verbose=False)
    np.savez(folder / "inputs.npz", *inputs)
    np.savez(folder / "expected.npz", *model(*inputs))


def eager(
    folder: Path, inputs: list[Any], options: argparse.Namespace, compiles: bool = False
) -> Run:
    import torch

    torch.set_num_threads(options.threads)
    model, tensors = MODELS[folder.name]()[0], [torch.from_numpy(x) for x in inputs]
    model = torch.compile(model, options={"freezing": True}) if compiles else model
    return torch.no_grad()(lambda: model(*tensors))


def ort(folder: Path, inputs: list[Any], options: argparse.Namespace) -> Run:
    import onnxruntime

    (settings := onnxruntime.SessionOptions()).intra_op_num_threads = options.threads
    session = onnxruntime.InferenceSession(
        folder / "model.onnx", settings, ["CPUExecutionProvider"]
    )
    return partial(
        session.run,
        None,
        {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)},
    )


def openvino(folder: Path, inputs: list[Any], options: argparse.Namespace) -> Run:
    from openvino import Core

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "KV_CACHE_PRECISION": "f32",
        "INFERENCE_NUM_THREADS": options.threads,
    }
    request = Core().compile_model(folder / "model.onnx", "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def ours(folder: Path, inputs: list[Any], options: argparse.Namespace, loads: bool = False) -> Run:
    import minimlir

    saved = os.environ["SAVED_MODEL"]
    library = (
        minimlir.load(saved)
        if loads
        else minimlir.compile(folder / "model.mlir", fastmath=True, threads=options.threads)
    )
    if not loads:
        atexit.register(minimlir.save, library, saved)  # Once all is measured.
    function = library.main
    return lambda: results if isinstance(results := function(*inputs), tuple) else [results]


CONTESTANTS = {
    "eager": eager,
    "ort": ort,
    "openvino": openvino,
    "inductor": partial(eager, compiles=True),
    "minimlir": ours,
    "saved": partial(ours, loads=True),
}


def measure(who: str, folder: Path, options: argparse.Namespace) -> Figures:
    """The first result's time includes the imports. Then come up to --calls more, for --seconds."""
    inputs, expected = (
        [*np.load(folder / f"{part}.npz").values()] for part in ("inputs", "expected")
    )
    clock = time.perf_counter
    start = clock()
    run = CONTESTANTS[who](folder, inputs, options)
    results = run()
    first, times = clock() - start, list[float]()
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_allclose(
            np.asarray(got), want, 0, TOLERANCE * np.abs(want).max(), strict=True
        )
    while len(times) < 3 or (len(times) < options.calls and sum(times) < options.seconds):
        start = clock()
        run()
        times.append(clock() - start)
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return {"ms": min(times) * 1e3, "first": first, "MB": int(peak) / 1024}


def apart(task: str, name: str, **variables: str) -> Figures:
    """Run one task in a fresh process. If it fails, say why and give no figures."""
    command = [sys.executable, *sys.argv, "--one", task, name]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | QUIET | variables
    )
    if done.returncode:
        print(
            f"{name}: {task} fails ({done.returncode}):",
            re.sub(r"\s+", " ", done.stderr)[-400:],
            flush=True,
        )
    return {} if done.returncode else json.loads(done.stdout.splitlines()[-1])


def race(name: str, entrants: list[str]) -> dict[str, Figures]:
    with tempfile.TemporaryDirectory() as cache:
        cold = {
            "TORCHINDUCTOR_CACHE_DIR": f"{cache}/torch",
            "SAVED_MODEL": f"{cache}/model",
            "HF_HUB_OFFLINE": "1",
        }
        row = {who: apart(who, name, MINIMLIR_CACHE=f"{cache}/ours", **cold) for who in entrants}
    cells = (
        "{ms:.1f} {first:5.1f} {MB:5.0f}".format(**each) if each else "-" for each in row.values()
    )
    print(f"{name:16}" + "".join(f"{cell:>21}" for cell in cells), flush=True)
    return row


def summarize(rows: list[dict[str, Figures]], who: str, peers: list[str]) -> None:
    for title, rivals in {**{peer: [peer] for peer in peers}, "best": peers}.items():
        both = [row for row in rows if row[who] and any(map(row.get, rivals))]
        latency, first, memory = (
            [min(row[peer][key] for peer in rivals if row[peer]) / row[who][key] for row in both]
            or [np.nan]
            for key in ("ms", "first", "MB")
        )
        figures = (
            geometric_mean(latency),
            min(latency),
            geometric_mean(first),
            geometric_mean(memory),
        )
        print(f"{who:9} vs {title:9}" + "".join(f"{figure:8.2f}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--also", nargs="+", choices=["inductor"], default=[])
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "minimlir-exports")
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--export-only", action="store_true")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        task, folder = options.one[0], options.folder / options.one[1]
        figures = (
            export(MODELS[folder.name], folder)
            if task == "export"
            else measure(task, folder, options)
        )
        print(json.dumps(figures or {"done": 1}))
        return
    names = options.models or [*MODELS]
    ready = [
        name
        for name in names
        if (options.folder / name / "expected.npz").exists() or apart("export", name)
    ]
    entrants = [who for who in CONTESTANTS if who in options.also or who != "inductor"]
    if not options.export_only:
        print("Each cell: best ms, seconds from the file to the first result, peak MB")
        print(f"{'model':16}" + "".join(f"{who:>21}" for who in entrants))
        rows = [race(name, entrants) for name in ready]
        mine = [who for who in entrants if who in ("minimlir", "saved")]
        print("Geometric means of the peer's figure over ours (above 1, we win)")
        print(f"{'':22} latency   worst   first  memory")
        for who in mine:
            summarize(rows, who, [peer for peer in entrants if peer not in mine])
        ready = [name for name, row in zip(ready, rows, strict=True) if all(map(row.get, mine))]
    sys.exit(ready != names)


if __name__ == "__main__":
    main()
