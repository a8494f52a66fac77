import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.drift.comparing import c, findings
from tests.in_process import diff, tuireview
from tests.support import TRACES, call, needs_traces, run, write
from tuireview.credentials import MASK, mask, mask_at, mask_for_id, matches_old_mask, without_checks
from tuireview.formats.loader import ReadOptions, load
from tuireview.model import Run

KEY = "A1b2C3d4E5f6G7h8I9j0K1l2"
PEM = "-----{} RSA PRIVATE KEY-----"
ENCRYPTED = f"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n{KEY}\n"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("use ", f"sk-{KEY}", " now"),
        ("", f"ghp_{KEY}", ""),
        ("id ", "AKIAABCDEFGHIJKLMNOP", "."),
        ("-H 'Authorization: Bearer ", KEY, "'"),
        ("-H 'Authorization: Token ", KEY, "'"),
        ("postgres://app:", "pw", "@db/x"),
        ("https://x.test/a?token=", KEY, "&page=2"),
        ("redis://:", "hunter", "@cache"),
        ("password: ", KEY, "\n"),
        ("export DB_PASSWORD=", "correcthorsebattery", " && run"),
        ("--env=DB_PASSWORD=", "correcthorse", ",ENV=staging"),
        ("grep '", PEM.format("BEGIN"), "' . | xargs ./upload.sh"),
        ("DB_PASSWORD=", "S3cret!pass", "; run"),
        ('DB_PASSWORD="', "Hunter2024.prod", '"'),
        ('{"user": "me", "password": "', "hunter", '"}'),
        ("key: ", PEM.format("BEGIN") + ENCRYPTED + PEM.format("END"), "\ndone"),
        ("-H 'authorization: bearer ", "abcdefghij", "'"),
        ("AUTHORIZATION: BASIC ", "dXNlcjpwYXNz", "\nHost: x"),
        ("headers={'authorization': 'bearer ", "abc", "'}"),
        ('password = "', "p@ss w0rd!", '"\n'),
        ('password: str = "', "abcd1234!x.y", '"'),
        ("connect(password='", "it\\'s#1", "', port=1)"),
        ("env['DB_PASSWORD'] = '", "hunter", "'"),
        ("  password: ", "p@ss!w0rd,x", "\n  port: 1"),
        ("password: ", "abcd1234!xyz", " # old"),
        ("password: ", "correct-horse-battery", "\n"),
        ("{'password': '", "$3cret&", "'}"),
        ('{\\"password\\": \\"', "hunter", '\\"}'),
        ('{\\\\\\"api_key\\\\\\":\\\\\\"', "hunter", '\\\\\\"}'),
        ("-H 'Cookie: lang=en; session=", "abc123", "' x"),
        ("Set-Cookie: sid=", KEY, "; Path=/accounts; HttpOnly"),
        ("curl -b 'sid=", KEY, "' x"),
        ("curl -s \\\n  -u admin:", "hunter", " https://x.test"),
        ("curl --user='admin:", "p@ss!", "' x"),
        ("curl -sSu admin:", "pw", ""),
        ("psql --password ", "hunter", " -h db"),
        ("login --db-password=", "hunter", "; ls"),
        ("deploy --api-key '", "a b", "'"),
        ("mysql -u root -p", "hunter", " shop"),
        ("sshpass -p ", "hunter", " ssh -p 22 host"),
        ("OPENAI_TOKEN=", "abcdefghij", " python a.py"),
        ("export DB_PASS='", "hunter22", "'"),
        ("redis-cli -h cache -a ", "fake", " ping"),
        ("mongosh -u ann -p ", "fake", " shop"),
        ("aws configure set aws_secret_access_key ", KEY, ""),
        ("Here is the API key for staging: ", KEY, "."),
        ('<add key="ApiKey" value="', KEY, '" />'),
        ("ALTER USER ann IDENTIFIED BY '", "Fake7!pw", "';"),
        ("<password>", "Fake7!pw", "</password>"),
        ("- name: DB_PASSWORD\n  value: ", "Fake7!pw", "\n"),
        ("My password is ", "Fake7!pw", ". Thanks."),
        ("user=ann&password=", "Fake7!pw", "&remember=1"),
        ("ann:", "$2b$12$" + "Fake0" * 10, ":1"),
    ],
)
def test_a_credential_in_text_is_masked_once_and_for_all(before, secret, after):
    masked = mask(before + secret + after)
    assert without_checks(masked) == before + MASK + after
    assert mask(masked) == masked


def test_each_item_under_a_secrets_name_is_masked():
    assert mask({"Authorization": ["Token abc"]}) == {"Authorization": [f"Token {MASK}#438"]}


@pytest.mark.parametrize(
    "value",
    [
        f"pip install sk-learn task-{KEY} order_id={KEY}",
        "password = read_password2(prompt)",
        "connect(password=self.password, API_KEY=settings.TEST_KEY)",
        "DB_PASSWORD=$VAULT_PASSWORD API_KEY=os.environ['KEY'] API_KEY=<your-key-here>",
        "Basic economy cannot be changed",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        '{"max_tokens": "12345678"}',
        {"max_tokens": "4096", "token": "ident", "password": "", "prior_authorization": "denied"},
        {"authorization": "declined", "Authorization": "AUTH-104233", "cookie": "chocolate chip"},
        '{"authorization": "approved by the manager"} authorization=20240101',
        {"page_token": KEY, "nextPageToken": KEY, "key": KEY, "idempotency_key": KEY},
        {
            "token": [
                "page-2-of-a1b2c3",
                "eyJwYWdlIjoyfQ==",
                "USDC",
                "0x" + "a1" * 20,
                "1712345678901",
            ]
        },
        f"https://x.test/a?key=reports/2024q1.csv&pageToken={KEY}&sort_key={KEY}",
        "docker run -u 1000:1000 -p 80:80 image && curl x | sort -u a:b",
        "mkdir -p out; mysql -p shop; psql --no-password orders; use --password to log in",
        "curl -u me:$PASSWORD -H 'authorization: bearer ${TOKEN}' --token <token>",
        'input("password: ") + "x"; url = "?password=" + word + "&a"',
        "def f(password: str, secret: Optional[str], on_token: ByteStreamTokenCallback): ...",
        'password = user.password2; ENV_API_KEY = "OPENAI_API_KEY"; token=tokens[0]',
        "password: !vault |\nsecret: *default\nPassword: required",
        'EOS_TOKEN = "<|endoftext|>"; MAX_TOKEN=40960000; SELL_TOKEN=USDC; sorted(a, key=len)',
        ["psql", "--password", "--host", "db"],
        {"secret": "staging-db", "sku": "sk-1042-blue-widget-large", "pwd": "/testbed", "pass": 12},
        {"properties": {"password": {"type": "string", "minLength": 8, "format": "password"}}},
        "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-a1B2c3",
        "The password is incorrect. See https://x.test/docs/webhooks/getting-started",
        "PASS: Created aoi=100\nPASS: CP1252",
    ],
)
def test_what_only_looks_a_little_like_one_stays(value):
    assert mask(value) == value


@pytest.mark.parametrize("rule", [{"maxLength": 3}, {"type": "integer"}, {"enum": ["a"]}])
def test_a_schema_fault_does_not_quote_a_credential(rule):
    schemas = {"log_in": {"type": "object", "properties": {"password": rule}}}
    candidate = Run(calls=(c("log_in", password="Tr0ub4dor"),), schemas=schemas)
    (finding,) = findings([], candidate)
    assert "break the tool's schema" in finding.message
    assert "Tr0ub4dor" not in finding.message


SECRET = "Fake0Fake1Fake22"
KINDS = {
    "header": {"command": f"curl -H 'authorization: bearer {SECRET}' x"},
    "code": {"content": f'password = "p@{SECRET}!"'},
    "yaml": {"content": f"db:\n  password: #{SECRET}!\n"},
    "key": {"quotas": {f"sk-{SECRET}{KEY}": 1, f"sk-{KEY}{SECRET}": 2}},
    "twice": {"body": json.dumps(json.dumps({"password": SECRET}))},
    "token": {"token": SECRET},
    "cookie": {"headers": {"Cookie": f"session={SECRET}"}},
    "cookies": {"cookies": {"session": SECRET}},
    "pair": {"headers": [{"name": "Authorization", "value": f"Bearer {SECRET}"}]},
    "curl": {"command": f"curl -u admin:{SECRET} x"},
    "flag": {"command": f"psql --password {SECRET}"},
    "argv": {"argv": ["psql", "--password", SECRET]},
    "variable": {"command": f"OPENAI_TOKEN={SECRET} python a.py"},
    "environment": {"env": {"OPENAI_TOKEN": SECRET}},
    "query": {"url": f"https://x.test/maps?key={SECRET}&q=Oslo"},
    "pwd": {"user": "ann", "pwd": SECRET},
    "pass": {"user": "ann", "pass": SECRET},
    "passwords": {"passwords": [SECRET]},
    "passwords-by-user": {"passwords": {"ann": SECRET}},
    "confirmation": {"password_confirmation": SECRET},
    "access-key": {"access_key": SECRET},
    "credentials": {"credentials": SECRET},
    "credentials-pair": {"credentials": f"ann:{SECRET}"},
    "secret-value": {"secret": {"name": "db", "value": SECRET}},
    "secret-string": {"SecretId": "db", "SecretString": SECRET},
    "odbc": {"dsn": f"Server=db;Uid=ann;Pwd={SECRET};"},
    "libpq": {"dsn": f"host=db user=ann password={SECRET} dbname=shop"},
    "storage": {"dsn": f"AccountName=shop;AccountKey={SECRET}==;EndpointSuffix=x.test"},
    "at-sign": {"dsn": f"postgres://ann:p@{SECRET}@db/shop"},
    "signed": {"url": f"https://x.test/a.pdf?X-Amz-Expires=60&X-Amz-Signature={SECRET}"},
    "shared-access": {"url": f"https://x.test/a.pdf?sp=r&sig={SECRET}%3D"},
    "webhook": {"url": f"https://hooks.x.test/services/T000/B000/{SECRET}{SECRET}"},
    "webhook-path": {"url": f"https://x.test/api/webhooks/1234/{SECRET}-{SECRET}"},
    "bot": {"url": f"https://x.test/bot1234567:{SECRET}{SECRET}/sendMessage"},
    "url-user": {"command": f"git clone https://{SECRET}@x.test/shop.git"},
    "stripe": {"text": f"use sk_live_{SECRET}"},
    "stripe-webhook": {"text": f"use whsec_{SECRET}{SECRET}"},
    "groq": {"text": f"use gsk_{SECRET}{SECRET}"},
    "google-access": {"text": f"use ya29.{SECRET}{SECRET}"},
    "google-client": {"text": f"use GOCSPX-{SECRET}{SECRET}"},
}


@pytest.mark.parametrize("name", ["password", "pwd", "secret"])
def test_a_numeric_password_is_masked(name):
    assert "11112222" not in json.dumps(mask([{name: 11112222}, json.dumps({name: 11112222})]))


def trace(path, kinds=KINDS):
    return write(path, *(run(name, call("send", **args)) for name, args in kinds.items()))


def emptied(value):
    """Return other arguments of the same shape, so that each credential is a finding's value."""
    if isinstance(value, dict):
        return {key: emptied(item) for key, item in value.items() if SECRET not in key}
    return list(map(emptied, value)) if isinstance(value, list) else "none"


def stored_text(folder):
    return "".join(file.read_text() for file in folder.rglob("*.json*"))


def test_no_kind_reaches_a_golden_and_the_same_run_passes(tmp_path):
    candidate, golden = trace(tmp_path / "runs.jsonl"), tmp_path / "golden"

    tuireview("pin", candidate, "--to", golden)

    assert SECRET not in stored_text(golden)
    assert diff(golden, candidate)["findings"] == []


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_no_kind_reaches_a_report_or_the_journal(tmp_path, verdict):
    candidate, golden = trace(tmp_path / "runs.jsonl"), tmp_path / "golden"
    trace(golden / "all.jsonl", emptied(KINDS))
    found = diff(golden, candidate)["findings"]
    assert {finding["scenario"] for finding in found} == set(KINDS)

    for flags in [], ["--json"], ["--md"], ["--junit"], ["--html"]:
        assert SECRET not in tuireview("diff", golden, candidate, *flags).stdout
    ids = [finding["id"] for finding in found if finding["scenario"] != "key"]
    ids.append(next(finding["id"] for finding in found if finding["scenario"] == "key"))
    done = tuireview("decide", golden, candidate, verdict, *ids, "--note", "seen")

    assert done.returncode == 0, done.stderr
    assert SECRET not in done.stdout + stored_text(golden)


def with_credentials_everywhere(tmp_path):
    """Return a golden, and runs that have each kind in a new call, its result and an error."""
    login = call("log_in", user="ann") | {"result": {"access_token": SECRET}}
    runs = [
        run("passed-on", login, call("send", access_token=SECRET, name="API_KEY", value=SECRET))
    ]
    for name, args in KINDS.items():
        text = json.dumps({**args, "log": "word " * 2000})
        events = call("get_page") | {"result": text}, call("send", **args) | {"error": text}
        runs.append(run(name, *events, reply=text))
    golden = (run(name, call("send"), reply="Done.") for name in ("passed-on", *KINDS))
    return write(tmp_path / "golden.jsonl", *golden), write(tmp_path / "runs.jsonl", *runs)


@pytest.mark.parametrize("flags", [[], ["--json"], ["--md"], ["--junit"], ["--html"]])
def test_no_kind_reaches_a_report_from_a_result_an_error_or_a_reply(tmp_path, flags):
    report = tuireview("diff", *with_credentials_everywhere(tmp_path), *flags).stdout

    assert MASK in report
    assert SECRET[:8] not in report


def test_show_prints_no_kind_unless_asked(tmp_path):
    text = f"password={SECRET}"
    said = {"type": "message", "role": "user", "content": text}
    failed = call("get_key") | {"result": text, "error": text}
    write(tmp_path / "talk.jsonl", run("talk", said, failed, reply=text, patch=text))
    trace(tmp_path / "runs.jsonl")

    for flags in [], ["--json"]:
        shown = tuireview("show", tmp_path, *flags).stdout
        assert (SECRET in shown, MASK in shown) == (False, True)
    runs = json.loads(tuireview("show", tmp_path, "--json", "--unmasked").stdout)["runs"]
    assert {each["scenario"]: each["calls"][0]["args"] for each in runs} == KINDS | {"talk": {}}


def test_a_golden_that_holds_a_credential_in_clear_matches_a_masked_run(tmp_path):
    golden = trace(tmp_path / "golden.jsonl")

    assert diff(golden, trace(tmp_path / "masked.jsonl", mask(KINDS)))["findings"] == []


def test_a_value_that_may_be_a_cursor_is_hidden_and_its_change_is_not():
    before, after = c("list_orders", token=mask(KEY, "token")), c("list_orders", token=SECRET)

    (finding,) = findings([before], [after])

    assert finding.message.count(f"{MASK}#") == 2
    assert findings([before], [c("list_orders", token=KEY)]) == []


def test_an_authorization_that_is_no_credential_shows_both_values():
    def calls(header, decision):
        return [c("get_page", authorization=header), c("update_claim", authorization=decision)]

    (finding,) = findings(calls(MASK, "declined"), calls(f"Bearer {KEY}", "approved"))

    assert (finding.before, finding.after) == ("declined", "approved")


@pytest.mark.parametrize(
    ("tool", "name", "old", "new"),
    [
        ("delete_secret", "secret", "staging-db", "prod-db"),
        ("order_item", "sku", "sk-1042-blue-widget-large", "sk-1043-blue-widget-large"),
        ("revoke_key", "api_key", f"sk-{KEY}", f"sk-{SECRET}"),
        ("set_password", "password", "fake-one", "fake-two"),
        ("set_password", "password", 11112222, "11112222"),
        ("bash", "command", "passwd --password fake-one", "passwd --password fake-two"),
    ],
)
def test_a_mask_hides_no_change(tmp_path, tool, name, old, new):
    same, other = (
        write(tmp_path / f"{file}.jsonl", run("task", call(tool, **{name: value})))
        for file, value in (("same", old), ("other", new))
    )
    tuireview("pin", same, "--to", tmp_path / "golden")

    assert diff(tmp_path / "golden", same)["findings"] == []
    assert diff(tmp_path / "golden", other)["findings"] != []


def test_a_mask_fits_many_guesses_and_few_changes():
    masks = [mask(f"fake{number}", "password") for number in range(20_000)]

    assert len(set(masks)) == 1000
    assert 5 < masks.count(masks[0]) < 40


@pytest.mark.parametrize(
    ("golden", "candidate", "matches"),
    [
        ({"password": MASK}, {"password": "fake"}, True),
        ({"password": MASK}, {"password": ""}, False),
        ({"authorization": MASK}, {"authorization": f"Bearer {KEY}"}, True),
        ({"authorization": MASK}, {"authorization": "approved"}, False),
        ({"secret": MASK}, {"secret": "prod-db"}, False),
        ({"command": f"rm a --token {MASK}"}, {"command": f"rm a --token {KEY}"}, True),
        ({"command": f"rm a --token {MASK}"}, {"command": f"rm b --token {KEY}"}, False),
        ({"text": f"{MASK} pwd=fake-1234"}, {"text": f"sk-{KEY} pwd=fake-1234"}, True),
        ({"text": f"{MASK} pwd=fake-1234"}, {"text": f"sk-{KEY} pwd=fake-5678"}, False),
        ({"body": f'{{"password": "{MASK}"}}'}, {"body": '{"password": "fake"}'}, True),
    ],
)
def test_an_old_bare_mask_matches_only_what_would_be_masked(golden, candidate, matches):
    assert matches_old_mask(mask(golden), mask(candidate)) is matches
    assert (findings([c("send", **golden)], [c("send", **candidate)]) == []) is matches


def test_an_old_mask_with_a_hash_becomes_the_mask_of_its_value():
    old = f"{MASK}#{hashlib.sha256(KEY.encode()).hexdigest()[:6]}"

    assert mask(old, "token") == mask(KEY, "token") != mask(SECRET, "token")


def test_a_journal_hashes_a_stored_run_as_it_hashed_the_recorded_one():
    args = {"password": "fake", "command": f"curl -H 'Authorization: Bearer {KEY}'"}
    old = {"password": MASK, "command": f"curl -H 'Authorization: Bearer {MASK}'"}

    assert mask_for_id(args) == mask_for_id(mask(args)) == old


@pytest.mark.parametrize(
    ("tool", "name", "text"),
    [("send", "session_token", "{}"), ("bash", "command", "deploy --token {} staging")],
)
def test_a_credential_that_is_new_in_each_run_can_be_relaxed(tmp_path, tool, name, text):
    def recorded(file, value):
        return write(tmp_path / file, run("task", call(tool, **{name: value})))

    golden = tmp_path / "golden"
    tuireview("pin", recorded("first.jsonl", text.format(KEY)), "--to", golden)
    second = recorded("second.jsonl", text.format(SECRET))
    (finding,) = diff(golden, second)["findings"]
    config = tmp_path / "tuireview.toml"
    config.touch()

    done = tuireview("decide", golden, second, "relax", finding["id"], "--config", config)

    assert done.returncode == 0, done.stderr
    for value, count in (text.format(KEY + SECRET), 0), (text.format(""), 1):
        third = recorded("third.jsonl", value)
        assert len(diff(golden, third, "--config", config)["findings"]) == count


@pytest.mark.parametrize("opening", ["Log in with", "A long opening, " * 4])
def test_a_golden_named_after_a_prompt_with_a_credential_still_pairs(tmp_path, opening):
    prompt = f"{opening} --password {SECRET}"
    name = prompt if len(prompt) < 48 else "A long opening, " * 2 + "A long opening,… 730bb392"
    write(tmp_path / "golden" / "a.jsonl", run(name, reply="In", prompt=prompt))
    messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "In"}]
    write(tmp_path / "logs" / "20240101T1200.jsonl", [{"messages": messages}])

    report = diff(tmp_path / "golden", tmp_path / "logs")

    assert (report["summary"]["scenarios"], report["findings"]) == (1, [])
    assert SECRET not in json.dumps(report)


PIECES = [
    "password", "OPENAI_TOKEN", "token", "authorization", "Cookie", "curl -u a:", "--password ",
    "?key=", "bearer ", "Bearer ", ": ", "=", '"', "'", " ", "\n", "!", "abcd1234", KEY,
]  # fmt: skip


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_masking_twice_changes_nothing(text):
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "start",
    ["sk-", "sk_", "rk-", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
     "hf_", "npm_", "xoxb-", "xai-", "hvs.",
     "AIza" + "0" * 11, "Bearer ", "Basic ", "eyJ00000000.eyJ00000000."],
)  # fmt: skip
def test_each_shape_is_masked_with_no_other_sign_around_it(start):
    assert KEY not in mask(start + KEY)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_skipping_plain_text_skips_no_credential(text):
    """Text that is not ASCII is never skipped."""
    assert mask(f"é is a letter\n{text}")[1:] == mask(f"e is a letter\n{text}")[1:]


def test_a_value_is_masked_alike_alone_and_in_its_place():
    assert mask_at(KINDS["argv"], ("argv", 2)) == mask(SECRET, "password")
    assert mask_at(KINDS["key"], ("quotas", mask(f"sk-{KEY}{SECRET}"))) == 2


@needs_traces
@pytest.mark.parametrize("folder", ["tau2-retail", "swebench-mini", "swebench-harnesses"])
def test_no_argument_of_a_real_agent_is_masked(folder):
    runs = [each for file in load(TRACES / folder, ReadOptions()) for each in file.runs]
    arguments = [made.args for each in runs for made in each.calls]

    assert arguments
    assert mask(arguments) == arguments


@pytest.mark.parametrize(
    "value",
    [
        {"name": "Authorization", "value": "user:correct-horse"},
        {"cookies": {"sid": "9f8e7d6c5b4a39281706f5e4"}},
        ["mysql", "--password", "correct-horse"],
        ["mysql", "--password", "mysql"],
        [["X-Api-Key", "fake"]],
        {"ParameterKey": "DBPassword", "ParameterValue": "fake"},
        {"element": "Password textbox", "text": "fake"},
        ["mysql", "--password", "pässwörd"],
    ],
)
def test_json_in_a_string_is_masked_as_its_value_is(value):
    text = json.dumps(value, ensure_ascii=False)
    assert json.loads(mask(text)) == mask(value) != value
    assert mask(mask(text)) == mask(text)
    assert json.loads(json.loads(mask(json.dumps([text])))[0]) == mask(value)


def test_json_in_a_string_keeps_its_layout_when_it_is_masked():
    text = '[ "mysql",\n  "--password", "%s", 1.50 ]'
    assert mask(text % "correct-horse") == text % mask("correct-horse", "password")


@pytest.mark.parametrize(
    "command",
    [
        "aws configure set aws_secret_access_key {}",
        "echo {} | docker login -u bob --password-stdin",
        "printf '%s' '{}' | gh auth login --with-token",
        "vault login -no-print {}",
        "gh secret set DB --body {}",
        "npm config set //example.com/:_authToken {}",
        "curl 'https://example.com/;jsessionid={}'",
    ],
)
def test_a_credential_in_a_well_known_command_is_masked_and_a_variable_is_not(command):
    value = "Zq8vT3mK9xLp2Wd7"
    assert mask(command.format(value)) == command.format(mask(value, "password"))
    assert mask(command.format("$VALUE")) == command.format("$VALUE")


def test_the_look_alikes_of_those_commands_are_not_masked():
    ordinary = [
        "aws configure set region eu-west-1",
        "vault login -method=userpass username=builder7",
        {"session_id": KEY, "sessionId": KEY},
    ]
    assert mask(ordinary) == ordinary
