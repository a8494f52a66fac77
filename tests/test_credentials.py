import pytest

from tuireview.credentials import mask

KEY = "A1b2C3d4E5f6G7h8I9j0K1l2"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"use sk-{KEY} now", "use [masked] now"),
        (f"ghp_{KEY}", "[masked]"),
        ("id AKIAABCDEFGHIJKLMNOP.", "id [masked]."),
        (f"-H 'Authorization: Bearer {KEY}'", "-H 'Authorization: Bearer [masked]'"),
        ("postgres://app:hunter@db/x", "postgres://app:[masked]@db/x"),
        (f"DB_PASSWORD={KEY} run", "DB_PASSWORD=[masked] run"),
        ('{"user": "me", "password": "hunter"}', '{"user": "me", "password": "[masked]"}'),
    ],
)
def test_a_credential_in_text_is_masked_once_and_for_all(text, masked):
    assert mask(text) == mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [f"task-{KEY}", f"order_id={KEY}", "password = read_password()", '{"max_tokens": "12345678"}'],
)
def test_what_only_looks_a_little_like_one_stays(text):
    assert mask(text) == text
