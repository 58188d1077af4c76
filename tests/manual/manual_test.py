"""manual_test.py REGPROF [TEST...]: holds the manual against the program.

The commands come from the `sh` blocks of the README, the tutorial and docs/tasks.md, so the pages cannot drift. They
run in a temporary folder, on the small programs beside this file. Every command and flag of those pages must also be in
the program's help, which covers the blocks that cannot be run here.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from functools import cache
from itertools import takewhile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
README = ROOT / "README.md"
TUTORIAL = ROOT / "docs/tutorial.md"
TASKS = ROOT / "docs/tasks.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
REGPROF = Path(sys.argv[1]).resolve()

FENCED_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`([^`]+)`")
# These would record a process that the test did not start. And doctor's exit status is a verdict on the machine.
NOT_RUN = re.compile(r"regprof (record|top)\b.* (-[aptG]|--(all-cpus|pid|tid|cgroup))\b|regprof doctor")
# Some kernels that let users run regprof refuse them perf's recording of stacks.
NEEDS_ROOT = re.compile(r"^(sudo|perf record) ", re.MULTILINE)

SKIPPED = 77  # The exit status that tests/CMakeLists.txt gives ctest for a skip.
IS_ROOT = os.geteuid() == 0
MAY_PROFILE = IS_ROOT or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def blocks(page: Path, language: str) -> list[str]:
    return [text for tag, text in FENCED_BLOCK.findall(read(page)) if tag == language]


def commands(page: Path) -> list[str]:
    """The lines of a page's shell blocks, without their comments."""
    return [line.split(" #")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]


def prose(page: Path) -> str:
    return FENCED_BLOCK.sub("", read(page))


def links(page: Path) -> list[str]:
    """The targets of a page's relative links and pictures."""
    targets = re.findall(r"\]\(([^)\s]+)\)", CODE_SPAN.sub("", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives to a page's headings. It numbers those that repeat."""
    found: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchor, repeats = slug, 0
        while anchor in found:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        found.add(anchor)
    return found


@cache
def listed_in_help(*command: str) -> set[str]:
    """The first column of a help text: the program's commands, or one command's flags."""
    text = subprocess.check_output([str(REGPROF), *command, "--help"], encoding="utf-8")
    return {name for names in re.findall(r"^  ([\w-]+(?:, [\w-]+)*)", text, re.MULTILINE) for name in names.split(", ")}


def first_source_line(report: str) -> str:
    """The FILE:LINE of the first row that has one. An interpreter's start-up can stand above it."""
    row = re.search(r"^ *[\d.]+% .*? (\S+:\d+) ", report, re.MULTILINE)
    return row[1] if row else f"no row with a line in:\n{report}"


def source_line_with(text: str, source: Path) -> str:
    number = next(number for number, line in enumerate(read(source).splitlines(), 1) if text in line)
    return f"{source.name}:{number}"


class Text(unittest.TestCase):
    def test_every_link_and_anchor_resolves(self) -> None:
        for page in PAGES:
            for link in links(page):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self) -> None:
        table = read(README).partition("## Manual")[2]
        for page in PAGES:
            if page != README:
                self.assertIn(f"({page.relative_to(ROOT)})", table)

    def test_every_command_and_flag_is_in_the_help(self) -> None:
        for page in (README, TUTORIAL, TASKS):
            for line in commands(page) + CODE_SPAN.findall(prose(page)):
                if call := re.match(r"(?:sudo )?(?:regprof |(?=record -))(\w+)(.*)", line):
                    with self.subTest(page=page.name, line=line):
                        self.assertIn(call[1], listed_in_help())
                        own_words = shlex.split(call[2].partition(" -- ")[0])
                        flags = {word.partition("=")[0] for word in own_words if word.startswith("-")}
                        self.assertEqual(flags - listed_in_help(call[1]), set())


@unittest.skipUnless(MAY_PROFILE, "this kernel does not let users profile")
class Commands(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        """Lays out a folder like a built checkout, with the manual's `app`, `app.py` and `app.jar` in it."""
        cls.folder = Path(tempfile.mkdtemp(prefix="regprof-manual-"))
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        programs = cls.folder / "build/release"
        programs.mkdir(parents=True)
        (programs / "regprof").symlink_to(REGPROF)
        (programs / "make").symlink_to(cls.folder / "app")  # The tests' packages have no make, and any command will do.
        (cls.folder / "workloads").symlink_to(ROOT / "workloads")
        for name in ("app.cpp", "app.py", "App.java"):
            shutil.copy(HERE / name, cls.folder)
        cls.shell("g++ -O2 -g -pthread app.cpp -o app")

    @classmethod
    def shell(cls, *lines: str) -> str:
        """Runs the lines in one shell, fails at the first that fails, and returns their standard output."""
        script = "\n".join(['sudo() { "$@"; }', "set -eux -o pipefail", *lines])
        environment = {"PATH": f"{cls.folder}/build/release:/usr/bin:{os.environ['PATH']}", "HOME": str(cls.folder)}
        result = subprocess.run(["bash", "-c", script], cwd=cls.folder, env=environment, stdin=subprocess.DEVNULL,
                                capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode != 0:
            raise AssertionError(f"exit status {result.returncode}:\n{result.stderr}\n{result.stdout}")
        return result.stdout

    def test_the_readme_reaches_the_hottest_line_in_each_language(self) -> None:
        self.shell("javac -J-XX:TieredStopAtLevel=1 App.java", "jar cfe app.jar App App.class")
        *records, report = [line for line in commands(README) if line.startswith("regprof ")]
        for record, source in zip(records, ("app.cpp", "app.py", "App.java"), strict=True):
            with self.subTest(record):
                self.assertNotRegex(record, NOT_RUN)
                hottest = source_line_with("The hottest line.", HERE / source)
                self.assertEqual(first_source_line(self.shell(record, report)), hottest)

    def test_the_tutorial_finds_the_line_and_proves_its_fix(self) -> None:
        self.assertNotRegex("\n".join(commands(TUTORIAL)), NOT_RUN)
        output = self.shell(*commands(TUTORIAL))
        quoted_line = source_line_with(blocks(TUTORIAL, "cpp")[0].strip(), ROOT / "workloads/spellcheck.cpp")
        for text in (output, read(TUTORIAL)):
            self.assertEqual(first_source_line(text), quoted_line)
            self.assertRegex(text, r"Changes beyond noise\n.*\n *-\d.* is_known")
        answer = re.compile(r"\d+ words are misspelled")
        self.assertEqual(answer.findall(output), answer.findall(read(TUTORIAL)))

    def test_each_task_succeeds(self) -> None:
        for block in blocks(TASKS, "sh"):
            lines = block.splitlines()
            with self.subTest(lines[0]):
                if NEEDS_ROOT.search(block) and not IS_ROOT:
                    self.skipTest("needs root")
                # The lines after one that is not run would read its recording.
                self.shell(*takewhile(lambda line: not NOT_RUN.search(line.partition(" #")[0]), lines))


if __name__ == "__main__":
    result = unittest.main(argv=[sys.argv[0], *sys.argv[2:]], verbosity=2, exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 0 if MAY_PROFILE else SKIPPED)
