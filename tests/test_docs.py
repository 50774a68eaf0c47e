"""On every page the `sh` and `python` blocks run in order, in a folder that holds only the config files.

A block with `title="FILE"` is written to that file instead. Any other block is only shown.
"""

import contextlib
import importlib.metadata
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from lightning.pytorch.cli import LightningCLI
from markdown_it import MarkdownIt

from swarmbench import launch, tracking

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("packages/*/README.md"),
    ROOT / "benchmarks/README.md",
]

COMMANDS = {
    script.name: script
    for script in importlib.metadata.entry_points(group="console_scripts")
    if script.dist.name.startswith("swarmcast")
}
SET_UP = re.compile(r"(make|(python3? -m )?pip|uv|git clone|source|python3? -m venv)\b")

# What training is cut down to, however a page chooses its settings.
MOST = {
    "trainer.max_epochs": 1,
    "trainer.max_steps": 2,
    "trainer.limit_train_batches": 2,
    **{f"data.init_args.{name}": 2 for name in ("train", "val", "test", "pool", "fresh", "eval_windows")},
    **{f"data.init_args.{split}_scenes": 2 for split in ("train", "val", "test")},
}
ALWAYS = {
    "wandb": "disabled",
    "trainer.accelerator": "cpu",
    "trainer.devices": 1,
    "trainer.num_nodes": 1,
    "trainer.check_val_every_n_epoch": 1,
    "trainer.val_check_interval": None,
}


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(page):
    return MarkdownIt("js-default", {"html": True}).parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Return the language, title, first line and text of each block that is written or run."""
    found = []
    for token in tokens(page):
        language, title = re.match(r'(\w*)(?:.*title="(.*?)")?', token.info).groups()
        if token.type == "fence" and (title or language in ("sh", "python")):
            found.append((language, title, token.map[0] + 1, token.content))
    return found


@pytest.fixture
def small(tmp_path, monkeypatch):
    """Work in a new folder, and keep training brief, offline and in this process."""

    def instantiate(cli, real=LightningCLI.instantiate_classes):
        config = cli.config[cli.subcommand]
        for name, most in MOST.items():
            if name in config:
                config[name] = min(config[name] or most, most)
        for name, value in ALWAYS.items():
            config[name] = value
        real(cli)

    def run_here(works, logs, workers, gpus, ended):
        for index, work in enumerate(works):
            with importable(Path.cwd()):
                work()
            ended(index, logs / "none")

    monkeypatch.setattr(LightningCLI, "instantiate_classes", instantiate)
    monkeypatch.setattr(launch, "run_here", run_here)
    monkeypatch.setattr(tracking, "log_suite", lambda *_: None)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "configs", "configs")
    for config in ROOT.glob("*.yaml"):
        shutil.copy(config, tmp_path)


@contextlib.contextmanager
def importable(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


def check_set_up(words):
    """Installing cannot be done here, but the targets and packages that it names must exist."""
    for word in words[1:]:
        if words[0] == "make" and re.fullmatch(r"\w[\w-]*", word):
            assert re.search(rf"(?m)^{word}:", (ROOT / "Makefile").read_text()), f"no target {word}"
        elif package := re.fullmatch(r"(\.(?:/[\w/]+)?)(?:\[(.*)\])?", word):
            settings = (ROOT / package[1] / "pyproject.toml").read_text()
            assert all(f"\n{extra} = " in settings for extra in re.findall(r"\w+", package[2] or "")), word


def run_line(line):
    """Call one of our commands in this process, which has imported torch. Leave the rest to the shell."""
    words = shlex.split(line, comments=True)
    if SET_UP.match(line):
        check_set_up(words)
    elif words and words[0] in COMMANDS and not re.search(r"[|;&<$`]", line.partition(" #")[0]):
        if re.match(r"eventsynth convert \S+\.mp4 (?!.*--stop.time)", line):
            words[2:2] = ["--stop-time", "1"]
        with contextlib.ExitStack() as stack:
            if words[-2:-1] == [">"]:
                stack.enter_context(
                    contextlib.redirect_stdout(stack.enter_context(Path(words[-1]).open("w")))
                )
                del words[-2:]
            try:
                status = COMMANDS[words[0]].load()(words[1:])
            except SystemExit as stop:
                status = stop.code
        assert not status, line
    elif words:
        subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True, timeout=120)


@pytest.mark.parametrize("page", sorted(filter(blocks, PAGES)), ids=name_of)
def test_its_blocks_run(page, small):
    names = {"__name__": "__main__"}
    for language, title, first_line, code in blocks(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            with importable(Path.cwd()):
                exec(compile("\n" * first_line + code, page, "exec"), names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line.strip())


def anchors(page):
    """Return the names that GitHub gives a page's headings."""
    found = tokens(page)
    titles = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(PAGES), ids=name_of)
def test_its_links_and_pictures_lead_somewhere(page):
    parts = [part for token in tokens(page) for part in token.children or []]
    broken = []
    for link in filter(None, (part.attrs.get("href") or part.attrs.get("src") for part in parts)):
        scheme, _, path, _, anchor = urlsplit(link)
        target = page.parent / unquote(path or page.name)
        if not scheme and (not target.exists() or (anchor and unquote(anchor) not in anchors(target))):
            broken.append(link)
    assert not broken
