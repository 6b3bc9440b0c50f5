"""Starts a real Ollama or mlx_lm.server on loopback, with SmolLM2-135M-Instruct.

That model is too small to call a tool by itself. So its chat template shows it two worked examples before the
conversation, and it then follows their pattern. Everything else is as a user has it.
"""

import json
import os
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

import conversion
import make_models
from ports import free_port

TESTBED = Path(__file__).parents[1] / ".testbed"
OLLAMA_MODEL = "smol"
START_SECONDS = 120
POLL_SECONDS = 0.05


def example(command: str, output: str) -> str:
    call = json.dumps({"name": "run_shell", "arguments": {"command": command}})
    return (
        f"<|im_start|>user\nRun: {command}<|im_end|>\n"
        f"<|im_start|>assistant\n<tool_call>\n{call}\n</tool_call><|im_end|>\n"
        f"<|im_start|>user\n<tool_response>\n{output}\n</tool_response><|im_end|>\n"
        f"<|im_start|>assistant\nIt printed {output}.<|im_end|>\n"
    )


EXAMPLES = example("expr 200 + 35", "235") + example("expr 1600 + 42", "1642")

OLLAMA_TEMPLATE = (
    """<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ .Function }}{{ end }}<|im_end|>
"""
    + EXAMPLES
    + """{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
)


@contextmanager
def ollama(folder: Path, weights: str = "smol-plain") -> Iterator[str]:
    """Run Ollama with its files in `folder` and its default window. Yield its `/v1` address."""
    program = str(installed("ollama/bin/ollama", "scripts/install-testbed.sh"))
    address = f"127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    modelfile = folder / "Modelfile"
    modelfile.write_text(f'FROM "{TESTBED}/models/{weights}.gguf"\nTEMPLATE """{OLLAMA_TEMPLATE}"""\n')
    with serving([program, "serve"], env, f"http://{address}/api/version", folder):
        subprocess.run([program, "create", OLLAMA_MODEL, "-f", modelfile], env=env, check=True, capture_output=True)
        yield f"http://{address}/v1"


@contextmanager
def mlx(folder: Path) -> Iterator[str]:
    """Run mlx_lm.server, with another model in its cache that cannot load. Yield its `/v1` address."""
    program = str(installed("mlx/bin/mlx_lm.server", "scripts/check-mlx.sh"))
    port = str(free_port())
    cache = folder / "hub"
    add_other_model(cache)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    command = [program, "--port", port, "--model", str(copy_for_mlx(folder / "smol"))]
    with serving(command, env, f"http://127.0.0.1:{port}/health", folder):
        yield f"http://127.0.0.1:{port}/v1"


def copy_for_mlx(folder: Path) -> Path:
    """Copy the model, with a template that has tools and the examples."""
    shutil.copytree(conversion.download(make_models.SOURCE, make_models.SOURCE_FILES), folder)
    conversation = "{%- for message in messages -%}\n  {%- if message.role == 'system'"
    examples = "{{- " + json.dumps(EXAMPLES) + " -}}\n"
    template = make_models.TOOL_TEMPLATE.replace(conversation, examples + conversation)
    # mlx_lm chooses its parser of calls by the name of this variable.
    template = template.replace("for call in", "for tool_call in").replace("call.function", "tool_call.function")
    (folder / "chat_template.jinja").write_text("{#- tool_call.name -#}" + template)
    return folder


def add_other_model(cache: Path) -> None:
    """Put what mlx_lm.server takes for a model into a Hugging Face cache."""
    repository = cache / "models--other--model"
    snapshot = repository / "snapshots/0"
    snapshot.mkdir(parents=True)
    for name in ["config.json", "model.safetensors.index.json", "tokenizer_config.json"]:
        (snapshot / name).write_text("{}")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("0")


def installed(name: str, installer: str) -> Path:
    path = TESTBED / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; run {installer}")
    return path


@contextmanager
def serving(command: list[str], env: dict[str, str], ready_url: str, folder: Path) -> Iterator[None]:
    """Run a server until the block ends, and then end it and its children. Its log goes into `folder`."""
    log = folder / "server.log"
    with log.open("wb") as output:
        server = psutil.Popen(command, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not answers(ready_url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log.read_text()}")
            time.sleep(POLL_SECONDS)
        yield
    finally:
        if server.poll() is None:
            processes = [*server.children(recursive=True), server]
            for process in processes:
                process.kill()
            psutil.wait_procs(processes)


def answers(url: str) -> bool:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        without_proxy.open(url, timeout=START_SECONDS).close()
    except OSError:
        return False
    return True
