import pytest

from tests.compare.comparing import c, findings
from tuireview.credentials import MASK, mask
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
    ],
)
def test_a_credential_in_text_is_masked_once_and_for_all(before, secret, after):
    masked = before + MASK + after
    assert mask(before + secret + after) == mask(masked) == masked


def test_each_item_under_a_secrets_name_is_masked():
    assert mask({"Authorization": ["Token abc"]}) == {"Authorization": [MASK]}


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
