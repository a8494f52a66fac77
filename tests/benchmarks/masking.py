"""What masking finds and what it spares: `python -m tests.benchmarks.masking [RULES]`.

RULES is a folder of Nosey Parker's rule files, whose examples are a second held-out set.
detect-secrets and CredSweeper are measured too, if they are installed.
"""

import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from tests.benchmarks.held_out_credentials import HEX, KEY, ORDINARY, SPELLINGS, WORD
from tests.support import TRACES
from tests.test_credentials import KINDS, SECRET
from tuireview.credentials import mask
from tuireview.formats.loader import ReadOptions, load

SUITES = ("tau*", "workbench", "swebench-*")


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def without(text, secrets):
    for secret in filter(None, secrets):
        text = text.replace(secret, "[masked]")
    return text


def detect_secrets():
    """Its entropy plugins are left out, since a scan of one line applies no threshold to them."""
    from detect_secrets.core import scan
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.settings import configure_settings_from_baseline

    names = [plugin.__name__ for plugin in get_mapping_from_secret_type_to_class().values()]
    plugins = [{"name": name} for name in names if "Entropy" not in name]
    configure_settings_from_baseline({"plugins_used": plugins})

    def masked(value):
        text = as_text(value)
        found = [each for line in text.splitlines() for each in scan.scan_line(line)]
        return without(text, [each.secret_value for each in found])

    return masked


def credsweeper():
    """Its model is switched off, so that it drops no value for being plainly made up."""
    from credsweeper import CredSweeper, StringContentProvider

    sweeper = CredSweeper(ml_threshold=0)

    def masked(value):
        text = as_text(value)
        found = sweeper.file_scan(StringContentProvider(text.splitlines()))
        return without(text, [line.value for each in found for line in each.line_data_list])

    return masked


def maskers():
    yield "tuireview", lambda value: as_text(mask(value))
    for make in (detect_secrets, credsweeper):
        if find_spec(make.__name__):
            start = time.process_time()
            masker = make()
            print(f"{make.__name__} starts in {time.process_time() - start:.2f} s")
            yield make.__name__, masker


def rule_examples(folder):
    """Yield the first example of each rule that captures one secret, with that secret.

    Every other file is skipped: some of our rules were fitted to those.
    """
    import regex
    import yaml

    for file in sorted(folder.glob("*.yml"))[1::2]:
        for rule in yaml.safe_load(file.read_text())["rules"]:
            example = rule["examples"][0]
            found = regex.search(rule["pattern"], example)
            if "secret" in rule.get("categories", ()) and found and len(found.groups()) == 1:
                yield example, [found[1]]


def real_arguments():
    folders = sorted(folder for suite in SUITES for folder in TRACES.glob(suite))
    runs = [run for folder in folders for file in load(folder, ReadOptions()) for run in file.runs]
    return list({as_text(call.args): call.args for run in runs for call in run.calls}.values())


def main(rules=None):
    sets = {
        "tuned": [(value, [SECRET]) for value in KINDS.values()],
        "held out": [(value, [WORD, KEY, HEX]) for value in SPELLINGS],
        "Nosey Parker": list(rule_examples(Path(rules))) if rules else [],
    }
    arguments = real_arguments()
    for name, masker in maskers():
        print(name)
        for title, cases in sets.items():
            masked = sum(not any(s in masker(value) for s in secrets) for value, secrets in cases)
            print(f"  {title}: {masked} of {len(cases)} masked")
        for title, values in (("look-alikes", ORDINARY), ("real arguments", arguments)):
            start = time.process_time()
            masked = sum(masker(value) != as_text(value) for value in values)
            each = (time.process_time() - start) / len(values) * 1e6
            print(f"  {title}: {masked} of {len(values):,} masked, {each:,.0f} µs each")


if __name__ == "__main__":
    main(*sys.argv[1:])
