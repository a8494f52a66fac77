"""Reads each report as its audience's software does."""

from contextlib import chdir
from html.parser import HTMLParser
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from tests import support
from tests.in_process import diff, tuireview
from tests.support import PROJECT, call, run, write
from tuireview.report import review_summary
from tuireview.report.report_data import Gate
from tuireview.reporting import report_on
from tuireview.review.journal import Journal
from tuireview.review.opening import open_workspace
from tuireview.review.store import Store

SAMPLES = PROJECT / "sample_traces" / "golden", PROJECT / "sample_traces" / "candidate"
FORMATS = ("text", "md", "junit", "html")
TERMINAL = {"COLUMNS": "80", "LC_ALL": "C.UTF-8"}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.pieces, self._open = [], [], None
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._open = tag

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        if self._open != "style":
            self.pieces.append((self._open, data))

    @property
    def names(self):
        return {tag for tag, _ in self.tags}

    @property
    def text(self):
        return "".join(data for _, data in self.pieces)

    def within(self, name):
        return [data for tag, data in self.pieces if tag == name]


def markdown_page(source):
    return Page(MarkdownIt("gfm-like").render(source))


def report(format, *args, cwd=None, **env):
    if format == "text":  # It follows the process's own locale and terminal.
        done = support.tuireview("diff", *args, cwd=cwd, env=TERMINAL | env)
    else:
        with chdir(cwd or "."):
            done = tuireview("diff", *args, f"--{format}")
    assert "Traceback" not in done.stderr
    return done


def words(format, source):
    """Return what a person reads, with single spaces."""
    if format == "junit":
        root = ElementTree.fromstring(source)
        source = " ".join(" ".join([*e.attrib.values(), e.text or ""]) for e in root.iter())
    elif format != "text":
        source = (markdown_page if format == "md" else Page)(source).text
    return " ".join(source.split())


def reports(*paths, gate=None, **options):
    workspace = open_workspace(paths, **options)
    workspace.load()
    return [report_on(workspace, each, gate or Gate()) for each in workspace.candidates]


def summary(*paths, gate=None, **options):
    """Return the review's summary, as `e` writes it."""
    journal = Journal(Store(paths[0]))
    journal.refresh()
    return review_summary.render(reports(*paths, gate=gate, **options), journal)


def refunds(path, *amounts, **meta):
    """Write a scenario for each amount."""
    runs = (run(f"s{n}", call("refund", amount=a), **meta) for n, a in enumerate(amounts))
    return write(path, *runs)


def decide(baseline, candidate, verdict, reviewer, note="", scenario=None):
    findings = diff(baseline, candidate)["findings"]
    ids = [each["id"] for each in findings if scenario in (None, each["scenario"])]
    flags = "--reviewer", reviewer, "--note", note
    done = tuireview("decide", baseline, candidate, verdict, *ids, *flags)
    assert done.returncode == 0, done.stderr
    return ids
